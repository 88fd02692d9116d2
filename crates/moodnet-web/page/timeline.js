// A song's mood over time, above its spectrogram.

import { drawing, element, fill, section } from "./dom.js";
import { moodBadge, tinted } from "./moods.js";
import { seekWith } from "./player.js";
import { clock, signed } from "./words.js";

/** @import { Moment, Report } from "./api.js" */

/**
 * A part of the song view that follows playback.
 * @typedef {{element: HTMLElement, follow: (seconds: number) => void}} Follower
 */

/** @param {Moment} moment */
function moodOf(moment) {
  const [main] = Object.values(moment.labels);
  return main && main.kind !== "number" ? main.best : "";
}

/**
 * Neighbours with one mood are joined.
 * @param {Moment[]} moments
 * @param {number} length
 */
function stretches(moments, length) {
  const starts = moments.filter(
    (moment, place) =>
      !place ||
      moodOf(moments[place - 1]) !== moodOf(moment) ||
      moments[place - 1].end + 1 < moment.start,
  );
  return starts.map((first, place) => {
    const last =
      moments.findLast((moment) => moment.start < (starts[place + 1]?.start ?? Infinity)) ?? first;
    const stretch = tinted(moodBadge(moodOf(first)), moodOf(first));
    stretch.classList.add("stretch");
    Object.assign(stretch.style, {
      left: `${(100 * first.start) / length}%`,
      width: `${(100 * (last.end - first.start)) / length}%`,
    });
    return stretch;
  });
}

/**
 * @param {Moment[]} moments
 * @param {number} length
 */
function curves(moments, length) {
  const curve = (/** @type {"valence" | "energy"} */ axis) => {
    const points = moments.flatMap((moment, place) => {
      const times = [
        !place && moment.start,
        (moment.start + moment.end) / 2,
        place === moments.length - 1 && moment.end,
      ];
      return times
        .filter((time) => time !== false)
        .map((time) => `${time},${-(moment[axis] ?? 0)}`);
    });
    return drawing("polyline", { class: `curve ${axis}`, points: points.join(" ") });
  };
  const frame = {
    viewBox: `0 -1.2 ${length} 2.4`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  return drawing(
    "svg",
    frame,
    drawing("path", { class: "curve zero", d: `M0 0H${length}` }),
    curve("valence"),
    curve("energy"),
  );
}

/**
 * @param {Report} report
 * @param {string | undefined} spectrogram its address
 * @param {((seconds: number) => void) | undefined} seek if there is audio
 * @returns {Follower | undefined}
 */
export function timeline({ timeline: moments = [], duration }, spectrogram, seek) {
  if (!moments.length) return undefined;
  const [length, hasPlane] = [
    duration ?? moments[moments.length - 1].end,
    moments[0].valence !== null,
  ];
  const playhead = element("div", "playhead");
  const slider = element("input", {
    type: "range",
    max: String(length),
    step: "any",
    ariaLabel: "Position in the timeline",
  });
  const moveSlider = seek && seekWith(slider, seek);
  const now = element("span");
  const [valence, energy] = [element("span", "valence"), element("span", "energy")];
  const chart = element(
    "div",
    "timeline",
    element("div", "stretches", ...stretches(moments, length)),
    hasPlane && curves(moments, length),
    spectrogram &&
      element("img", { src: spectrogram, alt: "Spectrogram, with low sounds at the bottom" }),
    seek && playhead,
    seek && slider,
  );
  const follow = (/** @type {number} */ seconds) => {
    playhead.style.left = `${(100 * seconds) / length}%`;
    moveSlider?.(seconds);
    const moment = moments.findLast((moment) => moment.start <= seconds) ?? moments[0];
    const text = `${clock(seconds)} · ${moodOf(moment)}`;
    if (now.textContent === text) return;
    now.textContent = slider.ariaValueText = text;
    fill(valence, `valence ${signed(moment.valence ?? 0)}`);
    fill(energy, `energy ${signed(moment.energy ?? 0)}`);
  };
  const key = element("p", "key muted", now, hasPlane && valence, hasPlane && energy);
  return { element: section("Over time", chart, key), follow };
}
