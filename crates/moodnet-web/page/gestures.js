// The mouse, fingers and keyboard on the map.

import { clamp } from "./view.js";

/** @import { MoodMap } from "./map.js" */
/** @import { Point } from "./view.js" */

/** In pixels: a press that moves less is a click, and a drawn line gets a point at each such step. */
const SLOP = 5;
const [MOUSE_REACH, FINGER_REACH] = [14, 28];
/** The keyboard's cursor crosses the map in so many steps, or with Shift in eight times as many. */
const KEY_STEPS = 24;
export const ZOOM_STEP = 1.6;

/** @type {(a: Point, b: Point) => number} */
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
/** @type {(a: Point, b: Point) => Point} */
const between = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

/** @param {MoodMap} map */
export function listenToPointers(map) {
  const { surface } = map;
  /** @type {Map<number, Point>} */
  const pressed = new Map();
  let [isDrag, wasDrawing] = [false, false];
  /** @type {(event: MouseEvent) => Point} */
  const pixelOf = (event) => {
    const box = surface.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };

  surface.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    surface.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, pixelOf(event));
    [isDrag, wasDrawing] = [pressed.size > 1, map.isDrawing];
    map.mark({ cursor: undefined });
    if (isDrag) map.dropSketch();
    else map.sketchTo(pixelOf(event));
  });
  surface.addEventListener("pointermove", (event) => {
    const [before, now] = [pressed.get(event.pointerId), pixelOf(event)];
    if (!before) return map.hover(now, MOUSE_REACH);
    const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
    if ((!isDrag || map.isSketching) && distance(before, now) < SLOP) return;
    pressed.set(event.pointerId, now);
    isDrag = true;
    if (other)
      map.move(
        between(before, other),
        between(now, other),
        distance(now, other) / (distance(before, other) || 1),
      );
    else if (map.isSketching) map.sketchTo(now);
    else map.move(before, now);
  });
  surface.addEventListener("pointerup", (event) => {
    if (!pressed.delete(event.pointerId)) return;
    if (isDrag) map.finishSketch();
    else if (!wasDrawing)
      map.pick(pixelOf(event), event.pointerType === "mouse" ? MOUSE_REACH : FINGER_REACH);
  });
  surface.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
  surface.addEventListener("pointerleave", () => map.hover());
  surface.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
      map.move(pixelOf(event), pixelOf(event), Math.exp(-clamp(pixels, -300, 300) / 400));
    },
    { passive: false },
  );
}

/** @param {MoodMap} map */
export function listenToKeys(map) {
  const { surface, view } = map;
  /** @returns {Point} */
  const cursor = () => (map.marks.cursor ? view.toPixel(map.marks.cursor) : view.middle());
  /** Past the map's edge, the map moves instead. */
  const step = (/** @type {number} */ across, /** @type {number} */ down) => {
    const [x, y] = cursor();
    /** @type {Point} */
    const wanted = [x + (across * view.width) / KEY_STEPS, y + (down * view.height) / KEY_STEPS];
    /** @type {Point} */
    const reached = [clamp(wanted[0], 0, view.width), clamp(wanted[1], 0, view.height)];
    map.move(wanted, reached);
    map.mark({ cursor: view.toPlane(reached) });
    map.hover(reached, Infinity);
  };
  const zoom = (/** @type {number} */ factor) => {
    map.move(cursor(), cursor(), factor);
    step(0, 0);
  };

  surface.addEventListener("focus", () => surface.matches(":focus-visible") && step(0, 0));
  surface.addEventListener("blur", () => {
    map.hover();
    map.draw();
  });
  surface.addEventListener("keydown", (event) => {
    const size = event.shiftKey ? 1 / 8 : 1;
    const choose = () => (map.isDrawing ? map.sketchTo(cursor()) : map.pick(cursor(), Infinity));
    const action = {
      ArrowLeft: () => step(-size, 0),
      ArrowRight: () => step(size, 0),
      ArrowUp: () => step(0, -size),
      ArrowDown: () => step(0, size),
      "+": () => zoom(ZOOM_STEP),
      "=": () => zoom(ZOOM_STEP),
      "-": () => zoom(1 / ZOOM_STEP),
      0: () => zoom(0),
      Enter: choose,
      " ": choose,
      Escape: () => map.setTool("move"),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}
