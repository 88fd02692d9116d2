// The panel's three tabs.

import { byId } from "./dom.js";

const NAMES = ["tracks", "playlist", "song"];

export class Tabs {
  current = NAMES[0];
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
    NAMES.forEach((name, place) => {
      byId(`${name}-tab`).onclick = () => this.show(name);
      byId(`${name}-tab`).onkeydown = (event) => {
        const way = { ArrowLeft: NAMES.length - 1, ArrowRight: 1 }[event.key];
        if (way && !event.altKey) this.reveal(NAMES[(place + way) % NAMES.length]);
      };
    });
    this.show(this.current);
  }

  /** @param {string} shown */
  show(shown) {
    this.current = shown;
    for (const name of NAMES) {
      Object.assign(byId(`${name}-tab`), {
        ariaSelected: String(name === shown),
        tabIndex: name === shown ? 0 : -1,
      });
      byId(name).hidden = name !== shown;
    }
    this.#onChange();
  }

  /**
   * It also takes the keyboard there, and on a narrow screen the page.
   * @param {string} name
   */
  reveal(name) {
    this.show(name);
    byId(`${name}-tab`).focus({ preventScroll: true });
    byId("panel").scrollIntoView();
  }
}
