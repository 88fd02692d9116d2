// Plays a queue of tracks: each from its own file if the browser can, and else as the server decodes it.

import { causeOf, keyOf, pathOf, request } from "./api.js";
import { byId, fill, icon, notify, typedById } from "./dom.js";
import { cover } from "./moods.js";
import { markPlaying, names } from "./tracks.js";
import { artistOf, clock, titleOf } from "./words.js";

/** @import { Track } from "./api.js" */

/** In seconds: after this, Previous goes back to the track's own start. */
const RESTART_AFTER = 3;
const KEY_STEP_SECONDS = 5;
/** In seconds. */
const [LENGTH_TOLERANCE, LONGEST_DECODED] = [2, 6 * 3600];

/**
 * Makes a slider seek when it is let go, and by whole steps for the arrow keys. Gives a function that moves it.
 * @param {HTMLInputElement} slider
 * @param {(seconds: number) => void} seek
 */
export function seekWith(slider, seek) {
  let isHeld = false;
  slider.oninput = () => (isHeld = true);
  slider.onpointerup = slider.onblur = () => setTimeout(() => (isHeld = false));
  slider.onchange = () => {
    isHeld = false;
    seek(slider.valueAsNumber);
  };
  slider.onkeydown = (event) => {
    const way = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1 }[event.key];
    if (!way || event.altKey) return;
    event.preventDefault();
    seek(Math.max(0, slider.valueAsNumber + way * KEY_STEP_SECONDS));
  };
  return (/** @type {number} */ seconds) => {
    if (!isHeld) slider.valueAsNumber = seconds;
  };
}

/** It sends `track` when another is loaded, `state` when it starts or stops, and `time` as that moves. */
export class Player extends EventTarget {
  /** @type {Track | undefined} */
  track;
  #audio = typedById("audio", HTMLAudioElement);
  #slider = typedById("seek", HTMLInputElement);
  /** @type {Track[]} */
  #queue = [];
  #isDecoded = false;
  /** Where the track starts in what is loaded. A cue sheet's tracks share a file. */
  #offset = 0;
  #frame = 0;
  #moveSlider = seekWith(this.#slider, (seconds) => this.#seek(seconds));

  constructor() {
    super();
    const [audio, volume] = [this.#audio, typedById("volume", HTMLInputElement)];
    byId("play").onclick = () => this.toggle();
    byId("next").onclick = () => this.#skip(1);
    byId("previous").onclick = () => this.#goBack();
    volume.oninput = () => (audio.volume = volume.valueAsNumber);

    audio.onplay = audio.onpause = () => this.#showState();
    audio.ontimeupdate = () => this.#showTime();
    audio.onended = () => this.#skip(1);
    audio.onerror = () => this.#recover();
    audio.onloadedmetadata = () => this.#isMisjudged() && this.#recover();
    navigator.mediaSession?.setActionHandler("nexttrack", () => this.#skip(1));
    navigator.mediaSession?.setActionHandler("previoustrack", () => this.#goBack());
  }

  /** The seconds into the track. */
  get time() {
    return Math.max(0, this.#audio.currentTime - this.#offset);
  }

  get isPlaying() {
    return !this.#audio.paused;
  }

  /**
   * @param {Track} track
   * @param {Track[]} queue which has it
   */
  play(track, queue = [track], seconds = 0) {
    [this.track, this.#queue, this.#isDecoded] = [track, queue, false];
    const file = track.upload?.audio;
    this.#load(
      file ? URL.createObjectURL(file) : `api/${pathOf(track, "/audio")}`,
      track.start ?? 0,
      seconds,
    );
    byId("player").inert = false;
    fill(byId("now"), cover(track), names(track));
    byId("length").textContent = clock(track.duration ?? 0);
    this.#slider.max = String(track.duration ?? 0);
    typedById("next", HTMLButtonElement).disabled = queue.at(-1) === track;
    document.title = `${titleOf(track)} · moodnet`;
    if (navigator.mediaSession)
      navigator.mediaSession.metadata = new MediaMetadata({
        title: titleOf(track),
        artist: artistOf(track),
      });
    markPlaying(keyOf(track));
    this.dispatchEvent(new Event("track"));
  }

  /**
   * It plays the track from there, and keeps the queue if it has the track already.
   * @param {Track} track
   * @param {number} seconds
   */
  playAt(track, seconds) {
    if (keyOf(this.track) !== keyOf(track)) return this.play(track, [track], seconds);
    this.#seek(seconds);
    if (!this.isPlaying) this.toggle();
  }

  toggle() {
    if (this.isPlaying) this.#audio.pause();
    else if (this.track && this.#audio.error) this.play(this.track, this.#queue, this.time);
    else this.#start();
  }

  /** A source that fails also sends `error`, which tells more. */
  #start() {
    this.#audio.play().catch(() => this.#showState());
  }

  /**
   * @param {string} source
   * @param {number} offset
   * @param {number} seconds
   */
  #load(source, offset, seconds) {
    URL.revokeObjectURL(this.#audio.src);
    [this.#audio.src, this.#offset] = [source, offset];
    this.#seek(seconds);
    this.#start();
  }

  /** @param {number} seconds */
  #seek(seconds) {
    this.#audio.currentTime = this.#offset + seconds;
    this.#showTime();
  }

  #goBack() {
    if (this.time > RESTART_AFTER || this.track === this.#queue[0]) this.#seek(0);
    else this.#skip(-1);
  }

  /** @param {number} places */
  #skip(places) {
    const next = this.track && this.#queue[this.#queue.indexOf(this.track) + places];
    if (next) return this.play(next, this.#queue);
    this.#audio.pause();
    this.#seek(0);
  }

  /** A browser guesses the length of some MP3 files, and then seeks to the wrong place. */
  #isMisjudged() {
    const length = this.track?.start === undefined ? (this.track?.duration ?? NaN) : NaN;
    return (
      !this.#isDecoded &&
      length < LONGEST_DECODED &&
      Math.abs(this.#audio.duration - length) > LENGTH_TOLERANCE
    );
  }

  async #recover() {
    const { track, time } = this;
    if (!track) return;
    const [file, wasDecoded] = [track.upload?.audio, this.#isDecoded];
    this.#isDecoded = true;
    try {
      let source = `api/${pathOf(track, "/wav")}`;
      if (wasDecoded) {
        // The element hides the server's reason.
        if (!file) await request(pathOf(track, "/wav"), { headers: { Range: "bytes=44-99" } });
        throw new Error(`${titleOf(track)} could not be played.`);
      } else if (file) {
        const body = new FormData();
        body.set("audio", file);
        source = URL.createObjectURL(
          await (
            await request(`decode?seconds=${track.duration}`, { method: "POST", body })
          ).blob(),
        );
      }
      if (this.track === track) this.#load(source, 0, time);
    } catch (error) {
      notify(causeOf(error));
      if (this.track === track) this.#audio.pause();
    }
  }

  #showState() {
    fill(byId("play"), icon(this.isPlaying ? "pause" : "play")).ariaLabel = this.isPlaying
      ? "Pause"
      : "Play";
    this.dispatchEvent(new Event("state"));
    this.#showTime();
  }

  #showTime() {
    const { track, time } = this;
    const isCueTrackOver = track?.start !== undefined && time >= (track.duration ?? Infinity);
    if (isCueTrackOver && this.isPlaying) return this.#skip(1);
    this.#moveSlider(time);
    if (byId("elapsed").textContent !== clock(time))
      byId("elapsed").textContent = this.#slider.ariaValueText = clock(time);
    this.dispatchEvent(new Event("time"));
    cancelAnimationFrame(this.#frame);
    if (this.isPlaying) this.#frame = requestAnimationFrame(() => this.#showTime());
  }
}
