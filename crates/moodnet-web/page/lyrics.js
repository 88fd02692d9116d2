// A song's lyrics, with each line in its mood's colour.

import { element, section, walkWithArrows } from "./dom.js";
import { moodBadge, tinted } from "./moods.js";

/** @import { Line } from "./api.js" */
/** @import { Follower } from "./timeline.js" */

/** In percent, for a line that the model is sure of. */
const STRONGEST_TINT = 34;
const MAX_LINES = 5000;

/**
 * @param {Line[]} all
 * @param {((seconds: number) => void) | undefined} seek if there is audio
 * @returns {Follower | undefined}
 */
export function lyrics(all, seek) {
  const lines = all.filter((line) => line.text.trim()).slice(0, MAX_LINES);
  if (!lines.length) return undefined;
  const isTimed = seek && lines[0].start !== null;
  const rows = lines.map(({ start, text, mood, score }, place) => {
    const row = isTimed
      ? element("button", {
          className: "line",
          tabIndex: place ? -1 : 0,
          onclick: () => seek(start ?? 0),
        })
      : element("p", "line");
    row.append(element("span", { dir: "auto" }, text), mood ? moodBadge(mood) : "");
    if (score) row.style.setProperty("--tint", `${STRONGEST_TINT * score}%`);
    return tinted(row, mood);
  });
  const list = element(
    "ol",
    { className: "lines", ariaLabel: "Lyrics" },
    ...rows.map((row) => element("li", {}, row)),
  );
  if (isTimed) walkWithArrows(list);
  else list.tabIndex = 0;

  /** @type {HTMLElement | undefined} */
  let current;
  const follow = (/** @type {number} */ seconds) => {
    // A seek may land a hair before a line's start.
    const row = isTimed
      ? rows[lines.findLastIndex(({ start }) => (start ?? 0) <= seconds + 0.05)]
      : undefined;
    if (row === current) return;
    current?.removeAttribute("aria-current");
    current = row;
    if (!row) return;
    row.ariaCurrent = "true";
    const isBeingRead =
      list.matches(":has(:focus-visible)") ||
      (matchMedia("(hover)").matches && list.matches(":hover"));
    if (!isBeingRead) list.scrollTop = row.offsetTop - (list.clientHeight - row.offsetHeight) / 2;
  };
  const caveat =
    lines.some((line) => line.mood) &&
    element("p", "muted", "Each line is read by itself, which is less sure than the whole.");
  return { element: section("Lyrics", list, caveat), follow };
}
