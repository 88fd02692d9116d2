// The map's tracks, as the server packs them.

/** @import { Point, View } from "./view.js" */

const RECORD_BYTES = 14;
const UNIT = 32767;

export class Points {
  /** @param {ArrayBuffer} buffer */
  constructor(buffer = new ArrayBuffer(0)) {
    this.records = new DataView(buffer);
    this.count = buffer.byteLength / RECORD_BYTES;
    this.valence = new Float32Array(this.count);
    this.energy = new Float32Array(this.count);
    this.mood = new Uint16Array(this.count);
    for (let place = 0, start = 0; place < this.count; place++, start += RECORD_BYTES) {
      this.valence[place] = this.records.getInt16(start + 8, true) / UNIT;
      this.energy[place] = this.records.getInt16(start + 10, true) / UNIT;
      this.mood[place] = this.records.getUint16(start + 12, true);
    }
  }

  /**
   * The track that is nearest to a pixel, if one is within `reach` of it.
   * @param {View} view
   * @param {Point} pixel
   * @param {number} reach
   * @returns {{id: string, point: Point} | undefined}
   */
  nearest(view, [x, y], reach) {
    const { left, top, across, up } = view.transform();
    let [best, least] = [-1, reach ** 2];
    for (let place = 0; place < this.count; place++) {
      const gapX = left + across * this.valence[place] - x;
      const gapY = top + up * this.energy[place] - y;
      if (gapX * gapX + gapY * gapY < least) [best, least] = [place, gapX * gapX + gapY * gapY];
    }
    if (best < 0) return undefined;
    const sound = this.records.getBigUint64(best * RECORD_BYTES, true);
    return {
      id: `t${sound.toString(16).padStart(16, "0")}`,
      point: [this.valence[best], this.energy[best]],
    };
  }
}
