// The server's API, as openapi.json describes it.

import { byId, notify, typedById } from "./dom.js";
import { sentence } from "./words.js";

/**
 * @typedef {Record<string, number>} Scores
 * @typedef {{kind: string, best: string, scores: Scores, audio?: Scores | null, lyrics?: Scores | null}} Label
 * @typedef {{name: string, kind: string, labels: string[], quadrants: boolean}} LabelSet
 * @typedef {{start: number, end: number, valence: number | null, energy: number | null, labels: Record<string, Label>}} Moment
 * @typedef {{start: number | null, text: string, mood: string | null, score: number | null}} Line
 *
 * @typedef {object} Library
 * @property {string} index
 * @property {boolean} is_default_index
 * @property {number} revision
 * @property {LabelSet[]} label_sets
 * @property {number} tracks
 * @property {number} other_tracks
 * @property {number} max_upload_bytes
 *
 * @typedef {object} Track
 * @property {string} id An upload has one that the page made up.
 * @property {string} path
 * @property {string | null} title
 * @property {string | null} artist
 * @property {string | null} [album]
 * @property {number | null} [year]
 * @property {number | null} duration
 * @property {number} [track]
 * @property {number} [start]
 * @property {string | null} mood
 * @property {number | null} valence
 * @property {number | null} energy
 * @property {boolean} [corrected]
 * @property {Record<string, Label>} [labels]
 * @property {{audio: File | undefined, report: Report}} [upload]
 *
 * @typedef {object} Report
 * @property {string} path
 * @property {number | null} duration
 * @property {number | null} valence
 * @property {number | null} energy
 * @property {Record<string, Label>} [labels]
 * @property {{source: string, words: string[]} | null} lyrics
 * @property {string[]} notes
 * @property {Moment[]} [timeline]
 * @property {Line[]} lines
 * @property {string | null} [title]
 * @property {string | null} [artist]
 * @property {Track[]} [similar]
 * @property {string} [spectrogram]
 *
 * @typedef {{total: number, tracks: Track[]}} TrackList
 */

const TOKEN_KEY = "moodnet token";
/** @type {Promise<void> | undefined} */
let asking;

/** A link has the token after its `#`, which a browser sends nowhere. */
function takeLinkedToken() {
  const token = /^#token=([!-~]+)$/.exec(location.hash)?.[1];
  if (!token) return;
  localStorage.setItem(TOKEN_KEY, token);
  history.replaceState(null, "", location.pathname);
}

/** @param {boolean} wasWrong */
function askForToken(wasWrong) {
  const dialog = typedById("login", HTMLDialogElement);
  byId("login-problem").textContent = wasWrong ? "The server does not take that token." : "";
  dialog.showModal();
  return new Promise((/** @type {(value: void) => void} */ resolve) => {
    dialog.onclose = () => {
      if (dialog.open) return;
      asking = undefined;
      resolve();
    };
    byId("login-form").onsubmit = (event) => {
      event.preventDefault();
      localStorage.setItem(TOKEN_KEY, typedById("token", HTMLInputElement).value.trim());
      dialog.close();
    };
  });
}

/**
 * It fails with the server's own words.
 * @param {string} path
 * @param {RequestInit} options
 * @param {object} [json] its body
 * @returns {Promise<Response>}
 */
export async function request(path, options = {}, json) {
  const [token, headers] = [localStorage.getItem(TOKEN_KEY), new Headers(options.headers)];
  if (token) headers.set("Authorization", `Bearer ${token}`);
  if (json) headers.set("Content-Type", "application/json");
  const body = json ? JSON.stringify(json) : options.body;
  const response = await fetch(`api/${path}`, { ...options, headers, body }).catch((error) => {
    throw options.signal?.aborted
      ? error
      : new Error("The server does not answer. Is moodnet serve still running?");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    await (asking ??= askForToken(Boolean(token)));
    return request(path, options, json);
  }
  const refusal = await response
    .json()
    .catch(() => ({ error: `the server says ${response.status}` }));
  throw new Error(sentence(refusal.error));
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export const get = async (path, signal) => (await request(path, { signal })).json();

/**
 * Where the API has a track or a part of it. Its copies share its id, and may differ in tags and lyrics.
 * @param {Track} track
 */
export const pathOf = (track, part = "") =>
  `tracks/${track.id}${part}?copy=${encodeURIComponent(track.path)}`;

/**
 * Tells a track from all others.
 * @param {Track | undefined} track
 */
export const keyOf = (track) => (track ? `${track.id} ${track.path}` : "");

/** Gives a function whose every call cancels what the one before it started. */
export function onlyLatest() {
  let controller = new AbortController();
  return () => {
    controller.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/**
 * What to tell of an error. A cancelled request needs nothing.
 * @param {unknown} error
 */
export const causeOf = (error) =>
  error instanceof Error && error.name !== "AbortError" ? error.message : "";

/** @param {unknown} error */
export function complain(error) {
  if (causeOf(error)) notify(causeOf(error));
}

takeLinkedToken();
addEventListener("hashchange", () => {
  takeLinkedToken();
  typedById("login", HTMLDialogElement).close();
});
