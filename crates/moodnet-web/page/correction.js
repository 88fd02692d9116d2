// A track's labels, as buttons that correct it.

import { complain, pathOf, request } from "./api.js";
import { element } from "./dom.js";
import { labelSets, mark, tinted } from "./moods.js";

/** @import { Track } from "./api.js" */

/**
 * For the first set of one label a track, if there is one.
 * @param {Track} track
 * @param {(track: Track) => void} onSaved
 */
export function correction(track, onSaved) {
  const set = labelSets.find((set) => set.kind === "one");
  if (!set) return undefined;
  const status = element("span", { className: "muted", role: "status" });
  const undo = element(
    "button",
    { className: "quiet", onclick: () => save(undefined) },
    "Undo my correction",
  );
  const chips = set.labels.map((label) =>
    tinted(
      element(
        "button",
        { className: "chip", value: label, onclick: () => save(label) },
        mark(label),
        label,
      ),
      label,
    ),
  );
  let [saved, saving] = [track, Promise.resolve()];

  /** @param {string | undefined} label */
  function press(label) {
    for (const chip of chips) chip.ariaPressed = String(chip.value === label);
  }

  const showSaved = () => {
    press(saved.labels?.[set.name]?.best);
    // The correction may be in another set. No model is wholly sure.
    const scores = Object.values(saved.labels?.[set.name]?.scores ?? { none: 0.5 });
    const isCorrected = saved.corrected && scores.every(Number.isInteger);
    if (!isCorrected && document.activeElement === undo) chips[0].focus();
    undo.hidden = !isCorrected;
    status.textContent = isCorrected ? "Set by you" : "Not right? Pick another.";
  };

  /**
   * One at a time, so that the last click wins.
   * @param {string | undefined} label none takes the correction back
   */
  const save = (label) => {
    if (label) press(label);
    saving = saving
      .then(async () => {
        const body = label ? { labels: [`${set.name}:${label}`] } : undefined;
        const path =
          pathOf(track, "/correction") + (label ? "" : `&set=${encodeURIComponent(set.name)}`);
        saved = await (await request(path, { method: label ? "PUT" : "DELETE" }, body)).json();
        onSaved(saved);
      })
      .catch(complain)
      .then(showSaved);
  };

  showSaved();
  return element(
    "section",
    {},
    element("div", "section-head", element("h3", {}, set.name), status, undo),
    element(
      "div",
      { className: "chips", role: "group", ariaLabel: `Correct the ${set.name}` },
      ...chips,
    ),
  );
}
