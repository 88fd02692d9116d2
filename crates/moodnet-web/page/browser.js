// Keeps the map and the list of tracks in line with the library and the filters.

import { causeOf, get, onlyLatest, request } from "./api.js";
import { byId, typedById } from "./dom.js";
import { Points } from "./points.js";
import { TrackRows } from "./tracks.js";
import { trackCount } from "./words.js";

/** @import { TrackList } from "./api.js" */
/** @import { Filters } from "./filters.js" */
/** @import { MoodMap } from "./map.js" */
/** @import { TrackActions } from "./tracks.js" */

const PAGE = 50;
/** The most that the server lists at once. */
const MAX_ROWS = 5000;

/** @param {unknown} error */
function showProblem(error) {
  if (causeOf(error)) byId("track-problem").textContent = causeOf(error);
}

export class Browser {
  /** @type {Points | undefined} */
  #all;
  #limit = PAGE;
  #nextPoints = onlyLatest();
  #nextRows = onlyLatest();
  #sort = typedById("sort", HTMLSelectElement);
  #rows;
  #map;
  #filters;

  /**
   * @param {MoodMap} map
   * @param {Filters} filters
   * @param {TrackActions} actions
   */
  constructor(map, filters, actions) {
    this.#map = map;
    this.#filters = filters;
    this.#rows = new TrackRows(byId("track-list"), actions);
    this.#sort.onchange = () => this.#loadRows(PAGE).catch(showProblem);
    byId("more-tracks").onclick = () =>
      this.#loadRows(Math.min(2 * this.#limit, MAX_ROWS)).catch(showProblem);
  }

  /** Whether there is nothing to try again. */
  libraryChanged() {
    this.#all = undefined;
    return Promise.all([this.#loadPoints(), this.#loadRows(this.#limit)]).then(
      () => true,
      (error) => {
        showProblem(error);
        return !causeOf(error);
      },
    );
  }

  filtersChanged() {
    byId("tracks").scrollTop = 0;
    return Promise.all([this.#loadPoints(), this.#loadRows(PAGE)]).catch(showProblem);
  }

  async #loadPoints() {
    const [signal, query] = [this.#nextPoints(), String(this.#filters.query())];
    const load = async (own = "") =>
      new Points(await (await request(`map?${own}`, { signal })).arrayBuffer());
    const [all, matching] = await Promise.all([
      this.#all ?? load(),
      query ? load(query) : undefined,
    ]);
    if (all !== this.#all) this.#filters.showCounts(all);
    this.#all = all;
    this.#map.show(all, matching ?? all, query);
  }

  /** @param {number} limit */
  async #loadRows(limit) {
    this.#limit = limit;
    /** @type {TrackList} */
    const { total, tracks } = await get(
      `tracks?limit=${limit}&${this.#sort.value}&${this.#filters.query()}`,
      this.#nextRows(),
    );
    const heading = total
      ? trackCount(total)
      : String(this.#filters.query())
        ? "No track matches"
        : "No tracks yet";
    if (byId("track-count").textContent !== heading) byId("track-count").textContent = heading;
    byId("track-problem").textContent = "";
    byId("more-tracks").hidden = tracks.length >= Math.min(total, MAX_ROWS);
    this.#sort.hidden = !total;
    this.#rows.show(tracks);
  }
}
