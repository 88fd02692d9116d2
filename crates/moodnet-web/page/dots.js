// Stamps the map's dots into pixels. A canvas's own shapes would take a second for 100,000, and WebGL may be absent.

import { COLOURS, SHAPES } from "./moods.js";
import { clamp } from "./view.js";

/** @import { Points } from "./points.js" */
/** @import { View } from "./view.js" */
/** @typedef {{side: number, opacities: Uint8Array}} Stamp */

/** Opacities run to 256. */
const QUADRANT_TINT = 11;
/** A dot's radius, as a share of the mean gap between dots, and its limits in pixels. */
const [RADIUS_SHARE, SMALLEST_RADIUS, LARGEST_RADIUS] = [0.2, 0.8, 6];

/** @type {Map<string, Stamp>} */
const stamps = new Map();

/**
 * Circle, triangle, diamond or square, of about the same area.
 * @param {number} shape
 * @param {number} radius
 */
export function outline(shape, radius) {
  const path = new Path2D();
  if (shape === 0) path.arc(0, 0, radius, 0, 2 * Math.PI);
  const [corners, reach, turn] = [
    [0, 0, 0],
    [3, 1.4, 0],
    [4, 1.25, 0],
    [4, 1.22, 0.5],
  ][shape];
  for (let corner = 0; corner < corners; corner++) {
    const angle = (2 * Math.PI * (corner + turn)) / corners;
    path.lineTo(reach * radius * Math.sin(angle), -reach * radius * Math.cos(angle));
  }
  path.closePath();
  return path;
}

/**
 * @param {number} shape
 * @param {number} radius
 */
function stampOf(shape, radius) {
  const key = `${shape} ${radius}`;
  const known = stamps.get(key);
  if (known) return known;
  const side = 2 * Math.round(1.4 * radius) + 1;
  const pen = new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true });
  pen?.translate(side / 2, side / 2);
  pen?.fill(outline(shape, radius));
  const pixels = pen?.getImageData(0, 0, side, side).data ?? [];
  const opacities = Uint8Array.from(
    { length: side * side },
    (_, place) => 0.82 * pixels[4 * place + 3],
  );
  stamps.set(key, { side, opacities });
  return { side, opacities };
}

/**
 * A style's `#rrggbb`, as a pixel's bytes read in one.
 * @param {CSSStyleDeclaration} style
 * @param {string} name
 */
function pixelOf(style, name) {
  const colour = parseInt(style.getPropertyValue(name).trim().slice(1), 16);
  return 0xff000000 | ((colour & 0xff) << 16) | (colour & 0xff00) | (colour >> 16);
}

/**
 * Red and blue are mixed in one step.
 * @param {number} under
 * @param {number} over
 * @param {number} opacity
 */
function mixed(under, over, opacity) {
  const rest = 256 - opacity;
  const outer = (Math.imul(under & 0xff00ff, rest) + Math.imul(over & 0xff00ff, opacity)) >>> 8;
  const green = (Math.imul(under & 0xff00, rest) + Math.imul(over & 0xff00, opacity)) >>> 8;
  return 0xff000000 | (outer & 0xff00ff) | (green & 0xff00);
}

export class Dots {
  #image = new ImageData(1, 1);
  #pixels = new Int32Array(1);
  /** The canvas's pixels for each of the page's. */
  #density = 1;

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {View} view
   */
  constructor(pen, view) {
    this.pen = pen;
    this.view = view;
  }

  /**
   * Those that do not match are grey.
   * @param {Points} all
   * @param {Points} matching
   */
  draw(all, matching) {
    const { width, height } = this.pen.canvas;
    if (this.#image.width !== width || this.#image.height !== height) {
      this.#image = new ImageData(width, height);
      this.#pixels = new Int32Array(this.#image.data.buffer);
    }
    this.#density = width / this.view.width;
    const style = getComputedStyle(this.pen.canvas);
    const colours = Array.from({ length: COLOURS }, (_, place) =>
      pixelOf(style, `--mood-${place}`),
    );
    this.#fillQuadrants(
      colours.map((colour) => mixed(pixelOf(style, "--surface"), colour, QUADRANT_TINT)),
    );
    const radius = this.#radiusFor(all);
    if (matching === all) this.#stampAll(all, radius, colours);
    else {
      this.#stampAll(all, 0.75 * radius, Array(COLOURS).fill(pixelOf(style, "--faint")));
      this.#stampAll(matching, Math.min(this.#radiusFor(matching), radius + 3), colours);
    }
    this.pen.putImageData(this.#image, 0, 0);
  }

  /** @param {number[]} tints */
  #fillQuadrants([happy, angry, sad, relaxed]) {
    const [{ width, height }, [x, y]] = [this.#image, this.view.toPixel([0, 0])];
    const split = clamp(Math.round(x * this.#density), 0, width);
    for (let row = 0; row < height; row++) {
      const [start, isAbove] = [row * width, row < y * this.#density];
      this.#pixels.fill(isAbove ? angry : sad, start, start + split);
      this.#pixels.fill(isAbove ? happy : relaxed, start + split, start + width);
    }
  }

  /**
   * The more are in view, the smaller they are, which also bounds the time to draw them.
   * @param {Points} points
   */
  #radiusFor({ count, valence, energy }) {
    const { width, height, zoom } = this.view;
    const [[west, north], [east, south]] = [
      this.view.toPlane([0, 0]),
      this.view.toPlane([width, height]),
    ];
    let inView = 0;
    for (let place = 0; place < count; place++) {
      if (
        valence[place] > west &&
        valence[place] < east &&
        energy[place] > south &&
        energy[place] < north
      )
        inView++;
    }
    // Their size stays the same while the map pans, unless it comes to a crowd.
    const gap = Math.sqrt((width * height) / Math.max(count / zoom ** 2, inView / 3, 1));
    return clamp(RADIUS_SHARE * gap, SMALLEST_RADIUS, LARGEST_RADIUS);
  }

  /**
   * @param {Points} points
   * @param {number} radius
   * @param {number[]} colours
   */
  #stampAll({ count, valence, energy, mood }, radius, colours) {
    const [{ width, height }, pixels, density] = [this.#image, this.#pixels, this.#density];
    const size = Math.round(4 * radius * density) / 4;
    const shapes = Array.from({ length: SHAPES }, (_, shape) => stampOf(shape, size));
    const [{ left, top, across, up }, { side }] = [this.view.transform(), shapes[0]];
    for (let place = 0; place < count; place++) {
      const x = Math.floor((left + across * valence[place]) * density) - (side >> 1);
      const y = Math.floor((top + up * energy[place]) * density) - (side >> 1);
      if (x <= -side || y <= -side || x >= width || y >= height) continue;
      const opacities = shapes[mood[place] % SHAPES].opacities;
      const colour = colours[mood[place] % COLOURS];
      const [first, end, bottom] = [
        Math.max(0, -x),
        Math.min(side, width - x),
        Math.min(side, height - y),
      ];
      for (let row = Math.max(0, -y); row < bottom; row++) {
        const start = (y + row) * width + x;
        for (let column = first; column < end; column++) {
          pixels[start + column] = mixed(
            pixels[start + column],
            colour,
            opacities[row * side + column],
          );
        }
      }
    }
  }
}
