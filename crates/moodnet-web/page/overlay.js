// What lies over the map's dots: axes, the quadrants' names, a drawn shape and marked tracks.

import { outline } from "./dots.js";
import { QUADRANTS } from "./moods.js";
import { clamp } from "./view.js";

/** @import { Point, View } from "./view.js" */
/** @typedef {{kind: "region" | "path", points: Point[]}} Shape */

/**
 * @typedef {object} Marks
 * @property {Shape} [shape]
 * @property {Point[]} [playlist]
 * @property {Point} [song]
 * @property {Point} [hovered]
 * @property {Point} [cursor] The keyboard's.
 */

const TICK_STEPS = [0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002];
const INSET = 10;

export class Overlay {
  #ink = "";
  #paper = "";

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {View} view
   */
  constructor(pen, view) {
    this.pen = pen;
    this.view = view;
  }

  /** @param {Marks} marks */
  draw({ shape, playlist = [], song, hovered, cursor }) {
    const { pen, view } = this;
    const [style, density] = [getComputedStyle(pen.canvas), pen.canvas.width / view.width];
    [this.#ink, this.#paper] = [
      style.getPropertyValue("--text"),
      style.getPropertyValue("--surface"),
    ];
    pen.reset();
    pen.scale(density, density);
    [pen.lineJoin, pen.lineCap, pen.textBaseline] = ["round", "round", "middle"];
    this.#axes(style);
    QUADRANTS.forEach((name, place) => this.#name(name, place, style));
    if (shape) this.#shape(shape);
    for (const point of playlist) this.#ring(point, 5, 1.3);
    if (song) this.#ring(song, 11, 3);
    if (hovered) this.#ring(hovered, 8, 2);
    if (cursor) {
      const [x, y] = view.toPixel(cursor);
      this.#stroke(new Path2D(`M${x - 12} ${y}h8m8 0h8M${x} ${y - 12}v8m0 8v8`), 2);
    }
  }

  /** @param {CSSStyleDeclaration} style */
  #axes(style) {
    const { pen, view } = this;
    const step = TICK_STEPS.findLast((step) => step * view.zoom >= 0.4) ?? TICK_STEPS[0];
    pen.font = `11px ${style.fontFamily}`;
    for (let tick = Math.round(-1 / step) + 1; tick < Math.round(1 / step); tick++) {
      const [[x, y], text] = [
        view.toPixel([tick * step, tick * step]),
        String(Number((tick * step).toFixed(3))).replace("-", "−"),
      ];
      [pen.fillStyle, pen.globalAlpha] = [this.#ink, tick ? 0.06 : 0.3];
      pen.fillRect(Math.round(x), 0, 1, view.height);
      pen.fillRect(0, Math.round(y), view.width, 1);
      [pen.fillStyle, pen.strokeStyle, pen.globalAlpha, pen.lineWidth] = [
        style.getPropertyValue("--muted"),
        this.#paper,
        1,
        4,
      ];
      for (const [left, top] of [
        [x + 4, view.height - 8],
        [4, y - 7],
      ]) {
        pen.strokeText(text, left, top);
        pen.fillText(text, left, top);
      }
    }
  }

  /**
   * In the outer corner of what shows of its quadrant.
   * @param {string} name
   * @param {number} place
   * @param {CSSStyleDeclaration} style
   */
  #name(name, place, style) {
    const { pen, view } = this;
    pen.font = `600 13px ${style.fontFamily}`;
    const [[x, y], isRight, isTop] = [view.toPixel([0, 0]), place % 3 === 0, place < 2];
    const [width, height] = [pen.measureText(name).width + 36, 24];
    const [roomAcross, roomUp] = [isRight ? view.width - x : x, isTop ? y : view.height - y];
    if (roomAcross < width + 4 * INSET || roomUp < height + 4 * INSET) return;
    const left = isRight ? view.width - width - INSET : INSET;
    const top = isTop ? INSET : view.height - height - 2 * INSET;
    pen.save();
    pen.translate(left, top);
    pen.beginPath();
    pen.roundRect(0, 0, width, height, height / 2);
    [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [
      this.#paper,
      style.getPropertyValue("--line"),
      1,
    ];
    pen.globalAlpha = 0.82;
    pen.fill();
    pen.stroke();
    [pen.fillStyle, pen.globalAlpha] = [this.#ink, 1];
    pen.fillText(name, 25, height / 2);
    pen.translate(14, height / 2);
    pen.fillStyle = style.getPropertyValue(`--mood-${place}`);
    pen.fill(outline(place, 4.5));
    pen.restore();
  }

  /** @param {Shape} shape */
  #shape({ kind, points }) {
    const [{ pen }, pixels] = [this, points.map((point) => this.view.toPixel(point))];
    const line = new Path2D(`M${pixels.join("L")}${kind === "region" ? "Z" : ""}`);
    if (kind === "region") {
      [pen.fillStyle, pen.globalAlpha] = [this.#ink, 0.08];
      pen.fill(line);
      pen.globalAlpha = 1;
    } else if (pixels.length > 1) {
      const [[x, y], before] = [
        pixels[pixels.length - 1],
        pixels[clamp(pixels.length - 3, 0, Infinity)],
      ];
      const angle = Math.atan2(y - before[1], x - before[0]);
      const barb = (/** @type {number} */ turn) => [
        x - 14 * Math.cos(angle + turn),
        y - 14 * Math.sin(angle + turn),
      ];
      line.addPath(new Path2D(`M${barb(0.5)}L${x} ${y}L${barb(-0.5)}`));
    }
    this.#stroke(line, kind === "region" ? 2 : 2.5);
    if (kind === "path" || points.length < 3) this.#ring(points[0], 2, 4);
  }

  /**
   * @param {Point} point
   * @param {number} radius
   * @param {number} width
   */
  #ring(point, radius, width) {
    const ring = new Path2D();
    ring.arc(...this.view.toPixel(point), radius, 0, 2 * Math.PI);
    this.#stroke(ring, width);
  }

  /**
   * With a halo, so that it shows on any crowd of dots.
   * @param {Path2D} path
   * @param {number} width
   */
  #stroke(path, width) {
    [this.pen.strokeStyle, this.pen.lineWidth] = [this.#paper, 1.5 * width + 1];
    this.pen.stroke(path);
    [this.pen.strokeStyle, this.pen.lineWidth] = [this.#ink, width];
    this.pen.stroke(path);
  }
}
