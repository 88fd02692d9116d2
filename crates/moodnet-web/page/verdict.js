// What the audio said, what the lyrics said, and what they say together.

import { element, section } from "./dom.js";
import { moodBadge, tinted } from "./moods.js";
import { percent, sentence } from "./words.js";

/** @import { Label, Report, Scores } from "./api.js" */

/** Of a set of independent labels, and of a long set of one label a track. */
const [MAX_LISTED, MAX_ROWS] = [4, 8];

/** @param {Scores} scores */
const ranked = (scores) => Object.entries(scores).sort((a, b) => b[1] - a[1]);

/**
 * @param {string} name
 * @param {Label} label
 * @param {boolean} isMain
 */
function table(name, { scores, audio, lyrics }, isMain) {
  const columns = Object.entries({
    Audio: audio,
    Lyrics: lyrics,
    Together: audio && lyrics ? scores : null,
  }).flatMap(([side, own]) => (own ? [{ side, own }] : []));
  if (!columns.length) columns.push({ side: "Score", own: scores });
  const shown = ranked(scores)
    .slice(0, MAX_ROWS)
    .map(([label]) => label);
  const row = (/** @type {string} */ label) => {
    const cells = columns.map(({ own }) => {
      const bar = element("div", "bar", element("span", {}, percent(own[label])));
      bar.style.setProperty("--share", percent(own[label]));
      return element("td", ranked(own)[0][0] === label ? "best" : "", bar);
    });
    const heading = element("th", { scope: "row" }, isMain ? moodBadge(label) : label);
    return tinted(element("tr", {}, heading, ...cells), isMain ? label : null);
  };
  const headings = [name, ...columns.map(({ side }) => side)].map((text) =>
    element("th", { scope: "col" }, text),
  );
  return element(
    "table",
    "scores",
    element("thead", {}, element("tr", {}, ...headings)),
    element(
      "tbody",
      {},
      ...Object.keys(scores)
        .filter((label) => shown.includes(label))
        .map(row),
    ),
  );
}

/** @param {Label} label */
function summary({ kind, scores }) {
  const entries = kind === "many" ? ranked(scores).slice(0, MAX_LISTED) : Object.entries(scores);
  return entries
    .map(([label, score]) => `${label}\u00a0${kind === "many" ? percent(score) : score.toFixed(2)}`)
    .join(", ");
}

/** @param {Report} report */
export function verdict({ labels = {}, lyrics, notes }) {
  const sets = Object.entries(labels);
  const facts = sets
    .filter(([, label]) => label.kind !== "one")
    .map(([name, label]) => [name, summary(label)]);
  if (lyrics?.words.length) facts.push(["key words", lyrics.words.join(", ")]);
  return section(
    "What the model says",
    ...sets.map(([name, label], place) => label.kind === "one" && table(name, label, !place)),
    facts.length > 0 &&
      element(
        "dl",
        "facts",
        ...facts.flatMap(([name, text]) => [element("dt", {}, name), element("dd", {}, text)]),
      ),
    ...notes.map((note) => element("p", "muted", sentence(note))),
  );
}
