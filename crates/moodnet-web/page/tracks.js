// A list of tracks, each of which can be played or opened.

import { keyOf } from "./api.js";
import { element, fill, icon, walkWithArrows } from "./dom.js";
import { moodBadge } from "./moods.js";
import { artistOf, clock, titleOf } from "./words.js";

/** @import { Track } from "./api.js" */

/**
 * @typedef {object} TrackActions
 * @property {(track: Track, queue: Track[]) => void} play
 * @property {(track: Track) => void} open
 */

let playingKey = "";

/** @param {Track} track */
export const names = (track) =>
  element(
    "span",
    "names",
    element("b", "clipped", titleOf(track)),
    element("span", "clipped muted", artistOf(track)),
  );

/**
 * Marks it in every list.
 * @param {string} key
 */
export function markPlaying(key) {
  playingKey = key;
  for (const row of document.querySelectorAll(".track-list li")) {
    row.ariaCurrent = row.getAttribute("data-key") === key ? "true" : null;
  }
}

export class TrackRows {
  /** @type {Track[]} */
  tracks = [];
  #actions;

  /**
   * @param {HTMLElement} list
   * @param {TrackActions} actions
   */
  constructor(list, actions) {
    this.list = list;
    this.#actions = actions;
    walkWithArrows(list);
  }

  /**
   * The keyboard keeps its place.
   * @param {Track[]} tracks
   */
  show(tracks) {
    if (JSON.stringify(tracks) === JSON.stringify(this.tracks)) return;
    const focused = [...this.list.querySelectorAll("button")].findIndex(
      (own) => own === document.activeElement,
    );
    this.tracks = tracks;
    fill(this.list, ...tracks.map((track, place) => this.#row(track, place ? -1 : 0)));
    this.list.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
    markPlaying(playingKey);
  }

  /**
   * @param {Track} track
   * @param {number} tabIndex
   */
  #row(track, tabIndex) {
    const [{ play, open }, badge] = [this.#actions, track.mood && moodBadge(track.mood)];
    if (badge) badge.classList.add("muted");
    const row = element(
      "li",
      {},
      element(
        "button",
        { className: "track quiet", tabIndex, onclick: () => play(track, this.tracks) },
        icon("play"),
        names(track),
        badge,
        element("time", "muted", clock(track.duration ?? 0)),
      ),
      element(
        "button",
        {
          className: "quiet round",
          tabIndex,
          ariaLabel: `Open ${titleOf(track)}`,
          onclick: () => open(track),
        },
        icon("open"),
      ),
    );
    row.dataset.key = keyOf(track);
    return row;
  }
}
