// A label's colour and shape, which go by its place in the model's main set.

import { pathOf } from "./api.js";
import { element, icon } from "./dom.js";

/** @import { LabelSet, Track } from "./api.js" */

export const COLOURS = 8;
export const SHAPES = 4;
/** Anticlockwise from positive and energetic. */
export const QUADRANTS = ["happy", "angry", "sad", "relaxed"];

/** @type {LabelSet[]} */
export let labelSets = [];

/** @param {LabelSet[]} sets */
export function setLabelSets(sets) {
  labelSets = sets;
}

/** Before there is a library, uploads get the built-in model's. */
export const mainLabels = () => labelSets[0]?.labels ?? QUADRANTS;

/**
 * Gives an element and all inside it the label's colour, as `--mood`.
 * @template {HTMLElement} Kind
 * @param {Kind} target
 * @param {string | null} label
 */
export function tinted(target, label) {
  const place = mainLabels().indexOf(label ?? "");
  if (place >= 0) target.style.setProperty("--mood", `var(--mood-${place % COLOURS})`);
  return target;
}

/** @param {string} label */
export function mark(label) {
  const place = mainLabels().indexOf(label);
  return place >= 0 && tinted(element("span", `mark shape-${place % SHAPES}`), label);
}

/** @param {string} label */
export const moodBadge = (label) =>
  element("span", "mood", mark(label), element("span", "clipped", label));

/**
 * Its picture, over a note in its mood's colour.
 * @param {Track} track
 */
export function cover(track) {
  const picture =
    !track.upload && element("img", { src: `api/${pathOf(track, "/cover")}`, alt: "" });
  if (picture) picture.onerror = () => picture.remove();
  return tinted(element("span", "cover", icon("note"), picture), track.mood);
}
