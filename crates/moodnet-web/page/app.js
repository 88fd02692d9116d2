// Joins the page's parts, and follows the library as it changes.

import { complain, get, keyOf } from "./api.js";
import { Browser } from "./browser.js";
import { byId, isTyping } from "./dom.js";
import { Filters } from "./filters.js";
import { MoodMap } from "./map.js";
import { labelSets, setLabelSets } from "./moods.js";
import { Player } from "./player.js";
import { Playlist, pointOf } from "./playlist.js";
import { SongView } from "./song.js";
import { Tabs } from "./tabs.js";
import { Uploader } from "./upload.js";
import { trackCount } from "./words.js";

/** @import { Library, Track } from "./api.js" */

const POLL_MILLISECONDS = 2000;

const player = new Player();
const actions = {
  /** @type {(track: Track, queue: Track[]) => void} */
  play: (track, queue) => player.play(track, queue),
  /** @param {Track} track */
  open(track) {
    showSong(track);
    tabs.reveal("song");
  },
  /** @param {Track} track */
  playlistLike(track) {
    playlist.like(track);
    tabs.reveal("playlist");
  },
  /** @param {Track} track */
  onCorrected(track) {
    if (keyOf(song.track) === keyOf(track)) showSong(track);
    playlist.update(track);
    followLibrary().catch(complain);
  },
};
const song = new SongView(player, actions);
const tabs = new Tabs(() => song.render());
const map = new MoodMap({
  onPick(track) {
    player.play(track);
    showSong(track);
    tabs.show("song");
  },
  onShape(shape) {
    playlist.fromShape(shape);
    tabs.reveal("playlist");
  },
});
const filters = new Filters(() => {
  browser.filtersChanged();
  playlist.reload();
  if (tabs.current === "song") tabs.show("tracks");
});
const browser = new Browser(map, filters, actions);
const playlist = new Playlist(map, filters, actions);
const uploader = new Uploader(actions.open);
let [shownLibrary, lastPlayed] = ["", ""];

/** @param {Track} track */
function showSong(track) {
  song.set(track);
  map.mark({ song: pointOf(track) });
}

/** @param {Library} library */
function showWelcome({
  tracks,
  other_tracks: others,
  index,
  is_default_index: isDefault,
  label_sets: sets,
}) {
  const hasMap = tracks > 0 && sets.some((set) => set.quadrants);
  const quoted = /^[\w/.:\\-]+$/.test(index) ? index : `'${index.replaceAll("'", "'\\''")}'`;
  byId("scan-command").textContent = `moodnet scan ~/Music${isDefault ? "" : ` --index ${quoted}`}`;
  byId("welcome-others").textContent = others
    ? `The index has ${trackCount(others)} without a mood. moodnet list --summary says why.`
    : "";
  [byId("welcome").hidden, byId("no-map").hidden, byId("filters").hidden] = [
    tracks > 0,
    !tracks || hasMap,
    !tracks,
  ];
  byId("chart").hidden = byId("map-tools").hidden = !hasMap;
  for (const button of byId("playlist-blank").querySelectorAll("button"))
    button.disabled = button.dataset.tool ? !hasMap : !tracks;
}

async function followLibrary() {
  /** @type {Library} */
  const library = await get("library");
  if (JSON.stringify(library) === shownLibrary) return;
  shownLibrary = JSON.stringify(library);
  uploader.limitBytes = library.max_upload_bytes;
  if (JSON.stringify(library.label_sets) !== JSON.stringify(labelSets)) {
    setLabelSets(library.label_sets);
    filters.rebuild();
  }
  showWelcome(library);
  if (!(await browser.libraryChanged())) shownLibrary = "failed";
}

async function poll() {
  if (!document.hidden || !shownLibrary) await followLibrary().catch(complain);
  setTimeout(poll, POLL_MILLISECONDS);
}

// The song's tab follows the player, unless another song is being looked at.
player.addEventListener("track", () => {
  if (player.track && (tabs.current !== "song" || !song.track || keyOf(song.track) === lastPlayed))
    showSong(player.track);
  lastPlayed = keyOf(player.track);
});
byId("now").onclick = () => player.track && actions.open(player.track);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping()) return;
  event.preventDefault();
  byId("search").focus();
});
poll();
