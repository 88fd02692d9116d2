// The playlist's tab.

import { causeOf, complain, get, onlyLatest, request } from "./api.js";
import { byId, element, typedById } from "./dom.js";
import { QUADRANTS } from "./moods.js";
import { TrackRows } from "./tracks.js";
import { clock, titleOf, trackCount } from "./words.js";

/** @import { Track, TrackList } from "./api.js" */
/** @import { Filters } from "./filters.js" */
/** @import { MoodMap } from "./map.js" */
/** @import { Shape } from "./overlay.js" */
/** @import { TrackActions } from "./tracks.js" */
/** @import { Point } from "./view.js" */
/** @typedef {{name: string, query: Record<string, string>, shape?: Shape}} Theme */

const newSeed = () => String(Math.floor(Math.random() * 2 ** 32));

/** @param {Point} point */
const quadrantOf = ([valence, energy]) =>
  QUADRANTS[energy >= 0 ? Number(valence < 0) : 2 + Number(valence >= 0)];

/**
 * @param {Track} track
 * @returns {Point | undefined}
 */
export const pointOf = ({ valence, energy }) =>
  valence === null || energy === null ? undefined : [valence, energy];

export class Playlist {
  /** @type {Theme | undefined} */
  #theme;
  #next = onlyLatest();
  #length = typedById("playlist-length", HTMLSelectElement);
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
    this.#rows = new TrackRows(byId("playlist-list"), actions);
    this.#length.onchange = () => this.reload();
    byId("playlist-play").onclick = () => actions.play(this.#rows.tracks[0], this.#rows.tracks);
    byId("playlist-download").onclick = () => this.#download().catch(complain);
    byId("playlist-again").onclick = () =>
      this.#theme &&
      this.#make({ ...this.#theme, query: { ...this.#theme.query, shuffle: newSeed() } });
    byId("playlist-shuffle").onclick = () => {
      this.#make({ name: "Shuffled", query: { shuffle: newSeed() } });
      byId("playlist-tab").focus();
    };
    byId("playlist-clear").onclick = () => {
      this.#make(undefined);
      byId("playlist-tab").focus();
    };
  }

  /** @param {Shape} shape */
  fromShape(shape) {
    const [points, moods] = [
      shape.points
        .flat()
        .map((value) => value.toFixed(4))
        .join(),
      shape.points.map(quadrantOf),
    ];
    if (shape.kind === "path") {
      const name =
        new Set(moods).size > 1
          ? `From ${moods[0]} to ${moods.at(-1)}`
          : `A ${moods[0]} path`.replace("A a", "An a");
      return this.#make({ name, query: { path: points }, shape });
    }
    const name = `A region of ${new Intl.ListFormat("en-GB").format(QUADRANTS.filter((own) => moods.includes(own)))}`;
    return this.#make({ name, query: { region: points, shuffle: newSeed() }, shape });
  }

  /** @param {Track} track */
  like(track) {
    return this.#make({ name: `Like ${titleOf(track)}`, query: { like: track.id } });
  }

  /**
   * A corrected track keeps its place.
   * @param {Track} track
   */
  update({ id, mood, valence, energy }) {
    this.#show(
      this.#rows.tracks.map((own) => (own.id === id ? { ...own, mood, valence, energy } : own)),
    );
  }

  /** @param {Track[]} tracks */
  #show(tracks) {
    this.#rows.show(tracks);
    this.#map.mark({ playlist: tracks.map(pointOf).filter((point) => point !== undefined) });
  }

  reload() {
    return this.#make(this.#theme);
  }

  /** @param {Theme | undefined} theme */
  async #make(theme) {
    const signal = this.#next();
    this.#theme = theme;
    this.#map.mark({ shape: theme?.shape });
    const query = `${new URLSearchParams(theme?.query)}&${this.#length.value}&${this.#filters.query()}`;
    let problem = "No track fits. Draw again, or loosen the filters.";
    /** @type {TrackList | undefined} */
    const found =
      theme &&
      (await get(`playlist?${query}`, signal).catch((error) => void (problem = causeOf(error))));
    if (signal.aborted) return;
    const tracks = found?.tracks ?? [];
    const seconds = tracks.reduce((sum, track) => sum + (track.duration ?? 0), 0);
    [byId("playlist-made").hidden, byId("playlist-blank").hidden] = [!theme, Boolean(theme)];
    byId("playlist-name").textContent = theme?.name ?? "";
    byId("playlist-size").textContent = tracks.length
      ? `${trackCount(tracks.length)} · ${clock(seconds)}`
      : problem;
    byId("playlist-again").hidden = !theme?.query.shuffle;
    for (const id of ["playlist-play", "playlist-download"])
      typedById(id, HTMLButtonElement).disabled = !tracks.length;
    this.#show(tracks);
  }

  /** Of the tracks that are shown, whatever a scan has changed since. */
  async #download() {
    const [name, ids] = [this.#theme?.name, this.#rows.tracks.map((track) => track.id)];
    const copies = this.#rows.tracks.map((track) => track.path);
    const href = URL.createObjectURL(
      await (await request("m3u8", { method: "POST" }, { name, ids, copies })).blob(),
    );
    element("a", { href, download: `${name?.slice(0, 60)}.m3u8` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
