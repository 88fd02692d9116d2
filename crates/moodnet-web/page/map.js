// The mood map: its tracks, its tools and its tooltip.

import { complain, get, onlyLatest } from "./api.js";
import { byId, fill, typedById } from "./dom.js";
import { Dots } from "./dots.js";
import { ZOOM_STEP, listenToKeys, listenToPointers } from "./gestures.js";
import { moodBadge } from "./moods.js";
import { Overlay } from "./overlay.js";
import { Points } from "./points.js";
import { finished } from "./sketch.js";
import { names } from "./tracks.js";
import { View, clamp } from "./view.js";

/** @import { Track } from "./api.js" */
/** @import { Marks, Shape } from "./overlay.js" */
/** @import { Point } from "./view.js" */
/** @typedef {"move" | Shape["kind"]} Tool */

const MAX_DENSITY = 2;
/** In pixels: a second click this near ends a shape. */
const SAME_SPOT = 2;
const TOOLTIP_GAP = 14;
const DOT_PRECISION = 1e-4;
/** For a mouse, a finger and the keyboard. */
const HINTS = {
  move: [
    "Click a dot to play it. Scroll to zoom, and drag to move.",
    "Tap a dot to play it. Pinch to zoom.",
    "Arrow keys move, Enter plays, and + and − zoom.",
  ],
  region: [
    "Draw round the tracks that you want.",
    "Draw round the tracks that you want.",
    "Arrow keys move. Enter adds a corner, and twice on one spot ends the region.",
  ],
  path: [
    "Draw the way that the mood should go.",
    "Draw the way that the mood should go.",
    "Arrow keys move. Enter adds a point, and twice on one spot ends the path.",
  ],
};

/** @param {string} id */
function penOf(id) {
  const pen = typedById(id, HTMLCanvasElement).getContext("2d");
  if (!pen) throw new Error("This browser cannot draw the map.");
  return pen;
}

export class MoodMap {
  surface = byId("map");
  view = new View();
  /** @type {Marks} */
  marks = {};
  #dots = new Dots(penOf("dots"), this.view);
  #overlay = new Overlay(penOf("overlay"), this.view);
  #all = new Points();
  #matching = this.#all;
  #query = "";
  /** @type {Tool} */
  #tool = "move";
  /** @type {Shape | undefined} */
  #sketch;
  #hoveredId = "";
  #nextHover = onlyLatest();
  #frame = 0;
  #hasStaleDots = false;
  #handlers;

  /** @param {{onPick: (track: Track) => void, onShape: (shape: Shape) => void}} handlers */
  constructor(handlers) {
    this.#handlers = handlers;
    listenToPointers(this);
    listenToKeys(this);
    new ResizeObserver(() => this.#resize()).observe(this.surface);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.draw(true);
    for (const [id, factor] of Object.entries({
      "zoom-in": ZOOM_STEP,
      "zoom-out": 1 / ZOOM_STEP,
      "zoom-reset": 0,
    })) {
      byId(id).onclick = () => this.move(this.view.middle(), this.view.middle(), factor);
    }
    for (const button of document.querySelectorAll("button")) {
      if (!button.dataset.tool) continue;
      button.onclick = () => {
        this.setTool(/** @type {Tool} */ (button.dataset.tool));
        this.surface.focus();
      };
    }
  }

  /**
   * @param {Points} all
   * @param {Points} matching
   * @param {string} query the filters that they match
   */
  show(all, matching, query) {
    [this.#all, this.#matching, this.#query] = [all, matching, query];
    this.draw(true);
  }

  /** @param {Marks} marks */
  mark(marks) {
    Object.assign(this.marks, marks);
    this.draw();
  }

  /** @param {Tool} tool */
  setTool(tool) {
    this.#tool = tool;
    for (const button of byId("map-tools").querySelectorAll("[data-tool]")) {
      button.ariaPressed = String(button.getAttribute("data-tool") === tool);
    }
    this.dropSketch();
  }

  /** @type {View["move"]} */
  move(from, to, factor) {
    this.view.move(from, to, factor);
    this.hover();
    this.draw(true);
  }

  get isDrawing() {
    return this.#tool !== "move";
  }

  get isSketching() {
    return Boolean(this.#sketch);
  }

  /**
   * Adds a point if the tool draws. A second one on the same spot ends the shape.
   * @param {Point} pixel
   */
  sketchTo([x, y]) {
    if (this.#tool === "move") return;
    const { points } = (this.#sketch ??= { kind: this.#tool, points: [] });
    const [lastX, lastY] = this.view.toPixel(points.at(-1) ?? [NaN, NaN]);
    if (Math.hypot(lastX - x, lastY - y) < SAME_SPOT) return this.finishSketch();
    const [valence, energy] = this.view.toPlane([x, y]);
    points.push([clamp(valence, -2, 2), clamp(energy, -2, 2)]);
    this.hover();
    this.draw();
  }

  finishSketch() {
    const shape = this.#sketch && finished(this.#sketch);
    this.dropSketch();
    if (!shape) return;
    this.setTool("move");
    this.#handlers.onShape(shape);
  }

  dropSketch() {
    this.#sketch = undefined;
    this.draw();
  }

  /**
   * Plays the nearest track.
   * @param {Point} pixel
   * @param {number} reach
   */
  pick(pixel, reach) {
    const found = this.#matching.nearest(this.view, pixel, reach);
    if (found) this.#trackAt(found).then(this.#handlers.onPick, complain);
  }

  /**
   * Of the copies of its audio, the one that the dot stands for.
   * @param {{id: string, point: Point}} dot
   * @param {AbortSignal} [signal]
   * @returns {Promise<Track>}
   */
  #trackAt({ id, point }, signal) {
    const [valence, energy] = point.map((own) =>
      [-DOT_PRECISION, DOT_PRECISION].map((gap) => clamp(own + gap, -1, 1).toFixed(5)).join(".."),
    );
    return get(`tracks/${id}?valence=${valence}&energy=${energy}&${this.#query}`, signal);
  }

  /** @param {Point} [pixel] */
  hover(pixel, reach = 0) {
    const found =
      pixel && this.#tool === "move" ? this.#matching.nearest(this.view, pixel, reach) : undefined;
    if ((found?.id ?? "") === this.#hoveredId) return;
    this.#hoveredId = found?.id ?? "";
    this.mark({ hovered: found?.point });
    const [signal, tooltip] = [this.#nextHover(), byId("tooltip")];
    if (!found) return void fill(tooltip);
    this.#trackAt(found, signal).then((track) => {
      fill(tooltip, names(track), track.mood && moodBadge(track.mood));
      const [[x, y], { width, height }] = [this.view.toPixel(found.point), this.view];
      const top =
        y + TOOLTIP_GAP + tooltip.offsetHeight < height
          ? y + TOOLTIP_GAP
          : y - TOOLTIP_GAP - tooltip.offsetHeight;
      tooltip.style.translate = `${clamp(x + TOOLTIP_GAP, 0, width - tooltip.offsetWidth)}px ${top}px`;
    }, complain);
  }

  /** Once, before the next frame. */
  draw(withDots = false) {
    this.#hasStaleDots ||= withDots;
    if (!this.#frame) this.#frame = requestAnimationFrame(() => this.#paint());
  }

  #paint() {
    this.#frame = 0;
    if (!this.view.width || !this.view.height) return;
    const [{ classList }, hasKeys] = [this.surface, this.surface.matches(":focus-visible")];
    classList.toggle("listens", this.#tool === "move");
    classList.toggle("whole", this.view.zoom === 1);
    classList.toggle("on-track", Boolean(this.#hoveredId));
    const hint = HINTS[this.#tool][hasKeys ? 2 : Number(matchMedia("(pointer: coarse)").matches)];
    if (byId("map-hint").textContent !== hint) byId("map-hint").textContent = hint;
    if (this.#hasStaleDots) this.#dots.draw(this.#all, this.#matching);
    this.#hasStaleDots = false;
    const sketch = this.#sketch && { shape: this.#sketch, playlist: [] };
    this.#overlay.draw({
      ...this.marks,
      ...sketch,
      cursor: hasKeys ? this.marks.cursor : undefined,
    });
    if (this.#all.count && !performance.getEntriesByName("map drawn").length)
      performance.mark("map drawn");
  }

  #resize() {
    const { view, surface } = this;
    [view.width, view.height] = [surface.clientWidth, surface.clientHeight];
    const density = clamp(devicePixelRatio, 1, MAX_DENSITY);
    for (const canvas of surface.querySelectorAll("canvas")) {
      [canvas.width, canvas.height] = [
        Math.round(view.width * density),
        Math.round(view.height * density),
      ];
    }
    this.#hasStaleDots = true;
    this.#paint();
  }
}
