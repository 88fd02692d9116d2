// Which part of the plane of valence and energy the map shows.

/** @typedef {[number, number]} Point */

const MAX_ZOOM = 200;
/** In pixels, between the plane's edge and the map's. */
const MARGIN = 12;

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class View {
  width = 0;
  height = 0;
  zoom = 1;
  /** @type {Point} */
  centre = [0, 0];

  /** The pixel of the plane's middle, and the pixels that one unit of each axis takes. */
  transform() {
    const across = this.zoom * (this.width / 2 - MARGIN);
    const up = -this.zoom * (this.height / 2 - MARGIN);
    return {
      across,
      up,
      left: this.width / 2 - across * this.centre[0],
      top: this.height / 2 - up * this.centre[1],
    };
  }

  /** @type {(point: Point) => Point} */
  toPixel([valence, energy]) {
    const { left, top, across, up } = this.transform();
    return [left + across * valence, top + up * energy];
  }

  /** @type {(pixel: Point) => Point} */
  toPlane([x, y]) {
    const { left, top, across, up } = this.transform();
    return [(x - left) / across, (y - top) / up];
  }

  /**
   * Zooms by a factor, and brings what was at one pixel to another.
   * @param {Point} from
   * @param {Point} to
   */
  move(from, to, factor = 1) {
    const held = this.toPlane(from);
    this.zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const [now, limit] = [this.toPlane(to), 1 - 1 / this.zoom];
    const along = (/** @type {0 | 1} */ axis) =>
      clamp(this.centre[axis] + held[axis] - now[axis], -limit, limit);
    this.centre = [along(0), along(1)];
  }

  /** @returns {Point} */
  middle() {
    return [this.width / 2, this.height / 2];
  }
}
