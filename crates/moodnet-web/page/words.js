// Numbers and tracks as people read them.

/** @import { Track } from "./api.js" */

/** @param {number} seconds */
export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const parts = hours ? [hours, minutes, whole % 60] : [minutes, whole % 60];
  return parts.map((part, place) => String(part).padStart(place ? 2 : 1, "0")).join(":");
}

/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;

/** @param {number} value */
export const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);

/** @param {number} count */
export const trackCount = (count) =>
  `${count.toLocaleString("en")} ${count === 1 ? "track" : "tracks"}`;

/** @param {string} text */
export const sentence = (text) =>
  text
    .replace(
      /^(the|this|there|it|no|only|a|send|give|lyrics) /,
      (word) => word[0].toUpperCase() + word.slice(1),
    )
    .replace(/\.?$/, ".");

/** @param {Track} track */
export function titleOf(track) {
  const name = track.path.replace(/^.*[/\\]/s, "").replace(/\.[^.]+$/, "");
  return track.title ?? (track.track ? `${name}, track ${track.track}` : name);
}

/**
 * Without a tag, its folder is the best guess.
 * @param {Track} track
 */
export const artistOf = (track) => track.artist ?? track.path.split(/[/\\]/).at(-2) ?? "";
