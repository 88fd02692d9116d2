// The song's tab.

import { causeOf, get, keyOf, onlyLatest, pathOf } from "./api.js";
import { correction } from "./correction.js";
import { byId, element, fill, icon, section } from "./dom.js";
import { lyrics } from "./lyrics.js";
import { cover, moodBadge } from "./moods.js";
import { timeline } from "./timeline.js";
import { TrackRows } from "./tracks.js";
import { verdict } from "./verdict.js";
import { artistOf, clock, titleOf } from "./words.js";

/** @import { Report, Track } from "./api.js" */
/** @import { Player } from "./player.js" */
/** @import { Follower } from "./timeline.js" */
/** @import { TrackActions } from "./tracks.js" */
/** @typedef {TrackActions & {playlistLike: (track: Track) => void, onCorrected: (track: Track) => void}} SongActions */

export class SongView {
  /** @type {Track | undefined} */
  track;
  #panel = byId("song");
  #next = onlyLatest();
  #isStale = false;
  #hasFailed = false;
  /** @type {Follower[]} */
  #followers = [];
  #playButton = element("button", { className: "primary", onclick: () => this.#toggle() });
  #player;
  #actions;

  /**
   * @param {Player} player
   * @param {SongActions} actions
   */
  constructor(player, actions) {
    this.#player = player;
    this.#actions = actions;
    player.addEventListener("time", () => this.#follow());
    player.addEventListener("state", () => this.#showState());
  }

  /** @param {Track} track */
  set(track) {
    this.#isStale ||= this.#hasFailed || keyOf(track) !== keyOf(this.track);
    this.track = track;
    this.render();
  }

  /** A song is analysed only once its tab shows. */
  render() {
    if (!this.track || !this.#isStale || this.#panel.hidden) return;
    const [track, signal, hadFocus] = [
      this.track,
      this.#next(),
      this.#panel.contains(document.activeElement),
    ];
    [this.#isStale, this.#hasFailed, this.#followers] = [false, false, []];
    const analysis = element(
      "div",
      "analysis",
      element("p", { className: "waiting muted", role: "status" }, "Listening…"),
    );
    const similar = new TrackRows(element("ol", "track-list"), this.#actions);
    const similarSection = section("Feels like", similar.list);
    const showSimilar = (/** @type {Track[]} */ tracks) => {
      similarSection.hidden = !tracks.length;
      similar.show(tracks);
    };
    const mood = element("div");
    fill(this.#panel, this.#head(track), mood, analysis, similarSection).scrollTop = 0;
    if (hadFocus) byId("song-tab").focus({ preventScroll: true });
    this.#showState();
    showSimilar(track.upload?.report.similar ?? []);
    if (track.upload) return this.#showReport(analysis, track, track.upload.report);

    const loadSimilar = () =>
      get(pathOf(track, "/similar"), signal).then(({ tracks }) => showSimilar(tracks));
    const onSaved = (/** @type {Track} */ saved) => {
      this.#actions.onCorrected(saved);
      loadSimilar().catch(showProblem);
    };
    const showProblem = (/** @type {unknown} */ error) => {
      if (signal.aborted) return;
      this.#hasFailed = true;
      fill(analysis, element("p", { className: "waiting problem", role: "alert" }, causeOf(error)));
    };
    // A list's copy of the track may be from before a correction.
    get(pathOf(track), signal)
      .then((fresh) => mood.replaceWith(correction(fresh, onSaved) ?? ""))
      .catch(showProblem);
    get(pathOf(track, "/analysis"), signal)
      .then((report) => this.#showReport(analysis, track, report))
      .catch(showProblem);
    loadSimilar().catch(showProblem);
  }

  /** @param {Track} track */
  #head(track) {
    const facts = [
      track.album,
      track.year,
      track.duration && clock(track.duration),
      track.upload && "not in the library",
    ];
    const more = element(
      "button",
      { onclick: () => this.#actions.playlistLike(track) },
      "More like this",
    );
    return element(
      "div",
      "song-head",
      cover(track),
      element(
        "div",
        "names",
        element("h2", { dir: "auto", title: track.path }, titleOf(track)),
        element("p", "clipped", artistOf(track)),
        element("p", "clipped muted", facts.filter(Boolean).join(" · ")),
        track.upload && track.mood && moodBadge(track.mood),
        element(
          "div",
          "actions",
          track.duration !== null && this.#playButton,
          !track.upload && more,
        ),
      ),
    );
  }

  /**
   * @param {HTMLElement} target
   * @param {Track} track
   * @param {Report} report
   */
  #showReport(target, track, report) {
    const seek =
      track.duration === null
        ? undefined
        : (/** @type {number} */ seconds) => this.#player.playAt(track, seconds);
    const spectrogram = track.upload ? report.spectrogram : `api/${pathOf(track, "/spectrogram")}`;
    this.#followers = [timeline(report, spectrogram, seek), lyrics(report.lines, seek)].flatMap(
      (part) => part ?? [],
    );
    fill(target, ...this.#followers.map((part) => part.element), verdict(report));
    this.#follow();
  }

  get #isLoaded() {
    return keyOf(this.#player.track) === keyOf(this.track);
  }

  #toggle() {
    if (this.#isLoaded) this.#player.toggle();
    else if (this.track) this.#player.play(this.track);
  }

  #showState() {
    const isPlaying = this.#isLoaded && this.#player.isPlaying;
    fill(this.#playButton, icon(isPlaying ? "pause" : "play"), isPlaying ? "Pause" : "Play");
  }

  #follow() {
    if (this.#panel.hidden) return;
    for (const { follow } of this.#followers) follow(this.#isLoaded ? this.#player.time : 0);
  }
}
