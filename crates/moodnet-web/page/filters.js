// The search box, the moods' chips and the other filters.

import { byId, element, fill, typedById } from "./dom.js";
import { labelSets, mark, tinted } from "./moods.js";

/** @import { Points } from "./points.js" */

/** A main set with more labels is only in the menu. */
const MAX_CHIPS = 8;
const TYPING_MILLISECONDS = 150;

export class Filters {
  #form = typedById("filters", HTMLFormElement);
  /** @type {Set<string>} */
  #moods = new Set();
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    let timer = 0;
    const changeSoon = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.#change(), TYPING_MILLISECONDS);
    };
    this.#form.oninput = byId("search").oninput = changeSoon;
    this.#form.onsubmit = (event) => event.preventDefault();
    this.#form.onreset = () => {
      this.#moods.clear();
      byId("filters-toggle").focus();
      changeSoon();
    };
    byId("filters-toggle").onclick = () => {
      const isOpen = !byId("more-filters").toggleAttribute("hidden");
      byId("filters-toggle").ariaExpanded = String(isOpen);
    };
  }

  /** For the model's labels, when they have changed. */
  rebuild() {
    const sets = labelSets.filter((set) => set.kind !== "number");
    const hasChips = labelSets[0]?.kind === "one" && labelSets[0].labels.length <= MAX_CHIPS;
    const chip = (/** @type {string} */ label) => {
      const onclick = () => {
        if (!this.#moods.delete(label)) this.#moods.add(label);
        this.#change();
      };
      const own = {
        type: /** @type {const} */ ("button"),
        className: "chip",
        value: label,
        ariaPressed: "false",
        onclick,
      };
      return tinted(element("button", own, mark(label), label, element("small")), label);
    };
    this.#moods.clear();
    fill(byId("mood-filters"), ...(hasChips ? sets[0].labels.map(chip) : []));
    const groups = sets
      .slice(Number(hasChips))
      .map(({ name, labels }) =>
        element(
          "optgroup",
          { label: name },
          ...labels.map((label) => new Option(label, `${name}:${label}`)),
        ),
      );
    fill(byId("label-filter"), new Option("Any label", ""), ...groups);
  }

  /** @param {Points} points the whole library's */
  showCounts({ mood, count }) {
    byId("mood-filters")
      .querySelectorAll("small")
      .forEach((small, place) => {
        const own = mood.reduce((sum, other) => sum + Number(other === place), 0);
        small.textContent = count ? own.toLocaleString("en") : "";
      });
  }

  /** As the API takes them. */
  query() {
    const query = new URLSearchParams([...this.#moods].map((mood) => ["mood", mood]));
    for (const [name, field] of new FormData(this.#form)) {
      const value = String(field).trim();
      if (value && name === "only") query.append(value, "true");
      else if (value) query.append(name, value);
    }
    return query;
  }

  #change() {
    for (const chip of byId("mood-filters").querySelectorAll("button"))
      chip.ariaPressed = String(this.#moods.has(chip.value));
    const names = [...this.query().keys()];
    const hidden = names.filter((name) => !["mood", "search"].includes(name)).length;
    byId("filter-count").textContent = hidden ? `(${hidden})` : "";
    byId("filters-clear").hidden = !names.length;
    this.#onChange();
  }
}
