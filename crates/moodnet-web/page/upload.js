// Analyses a song that is chosen, dropped or pasted.

import { causeOf, onlyLatest, request } from "./api.js";
import { byId, isTyping, typedById } from "./dom.js";

/** @import { Report, Track } from "./api.js" */

const LYRICS_FILE = /\.(lrc|srt|vtt|txt)$/i;

export class Uploader {
  limitBytes = Infinity;
  #dialog = typedById("upload", HTMLDialogElement);
  #form = typedById("upload-form", HTMLFormElement);
  #files = typedById("upload-files", HTMLInputElement);
  #lyrics = typedById("upload-lyrics", HTMLTextAreaElement);
  #next = onlyLatest();
  #count = 0;
  #onAnalysed;

  /** @param {(track: Track) => void} onAnalysed */
  constructor(onAnalysed) {
    this.#onAnalysed = onAnalysed;
    byId("upload-open").onclick = () => this.#open();
    byId("upload-cancel").onclick = () => this.#dialog.close();
    this.#dialog.onclose = () => this.#dialog.open || this.#next();
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#submit();
    };
    addEventListener("dragover", (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      byId("drop-hint").hidden = false;
    });
    addEventListener("dragleave", (event) => (byId("drop-hint").hidden ||= !event.relatedTarget));
    addEventListener("drop", (event) => {
      byId("drop-hint").hidden = true;
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      this.#open();
      this.#files.files = event.dataTransfer.files;
      this.#submit();
    });
    addEventListener("paste", (event) => {
      const text = event.clipboardData?.getData("text");
      if (!text?.trim() || isTyping()) return;
      event.preventDefault();
      this.#open();
      this.#lyrics.value = text;
      byId("upload-start").focus();
    });
  }

  #open() {
    if (this.#dialog.open) return;
    this.#form.reset();
    this.#show("", false);
    this.#dialog.showModal();
  }

  /**
   * @param {string} problem
   * @param {boolean} isBusy
   */
  #show(problem, isBusy) {
    byId("upload-problem").textContent = problem;
    byId("upload-start").textContent = isBusy ? "Listening…" : "Analyse";
  }

  async #submit() {
    const signal = this.#next();
    this.#show("", true);
    try {
      const track = await this.#analyse(signal);
      this.#dialog.close();
      this.#onAnalysed(track);
    } catch (error) {
      if (!signal.aborted) this.#show(causeOf(error), false);
    }
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<Track>}
   */
  async #analyse(signal) {
    const files = [...(this.#files.files ?? [])];
    const [songs, texts] = [false, true].map((isText) =>
      files.filter((file) => LYRICS_FILE.test(file.name) === isText),
    );
    if (this.#lyrics.value.trim()) texts.push(new File([this.#lyrics.value], "Pasted lyrics"));
    const size = files.reduce((sum, file) => sum + file.size, 0);
    if (!songs.length && !texts.length) throw new Error("Choose a file, or paste some lyrics.");
    if (songs.length > 1 || texts.length > 1)
      throw new Error("Give one song and one set of lyrics at a time. For many, use moodnet scan.");
    if (size > this.limitBytes)
      throw new Error(
        `That is over the limit of ${this.limitBytes / 2 ** 20} MiB, which --max-upload raises.`,
      );
    const body = new FormData();
    if (songs[0]) body.set("audio", songs[0]);
    if (texts[0]) body.set("lyrics", texts[0]);
    /** @type {Report} */
    const report = await (
      await request("analyze?spectrogram", { method: "POST", body, signal })
    ).json();
    const { path, title = null, artist = null, duration, valence, energy, labels = {} } = report;
    const mood = Object.values(labels)[0]?.best ?? null;
    return {
      id: `upload ${++this.#count}`,
      path,
      title,
      artist,
      duration,
      mood,
      valence,
      energy,
      upload: { audio: songs[0], report },
    };
  }
}
