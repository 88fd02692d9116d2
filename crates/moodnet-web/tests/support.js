// A small library, its server and a headless Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";

import { chromium } from "playwright-core";

const ROOT = resolve(import.meta.dirname, "../../..");
const MOODNET = process.env.MOODNET ?? join(ROOT, "target/debug/moodnet");
export const EXAMPLE = join(ROOT, "examples/open-road.mp3");
export const MARKUP = `<img src=x onerror="window.ran=1"><script>window.ran=1</script> & <b>bold</b>`;

export const scratch = () => realpathSync(mkdtempSync(join(tmpdir(), "moodnet-page-")));

export const moodnet = (folder, ...words) =>
  execFileSync(MOODNET, [...words, "--index", join(folder, "library.db")], {
    stdio: "pipe",
  }).toString();

/** Six songs that are made from the example, in `folder/music`. */
export function makeMusic(folder) {
  const music = join(folder, "music");
  const convert = (name, title, options) => {
    const tags = [
      "-metadata",
      `title=${title}`,
      "-metadata",
      `artist=The ${name.split(".")[0]} band`,
    ];
    execFileSync("ffmpeg", [
      "-v",
      "error",
      "-i",
      EXAMPLE,
      ...options.split(" "),
      ...tags,
      join(music, name),
    ]);
  };
  mkdirSync(music);
  convert("open.mp3", "Open Road", "-c copy");
  copyFileSync(EXAMPLE.replace(/mp3$/, "lrc"), join(music, "open.lrc"));
  convert("markup.flac", MARKUP, "-af asetrate=22050,aresample=44100 -t 20");
  writeFileSync(
    join(music, "markup.txt"),
    "Cold rain on the grave, and I cry alone\n<img src=x onerror=window.ran=1 with my sorrow and tears",
  );
  convert("loud.wav", "Loud", "-af asetrate=66150,aresample=44100,volume=30 -t 12");
  convert("apple.m4a", "Lossless", "-c:a alac -af asetrate=52000,aresample=44100");
  convert("album.flac", "Album", "-af asetrate=36000,aresample=44100 -t 16");
  const part = (number, title, second) =>
    `TRACK 0${number} AUDIO\nTITLE "${title}"\nINDEX 01 00:0${second}:00\n`;
  writeFileSync(
    join(music, "album.cue"),
    `FILE "album.flac" WAVE\n${part(1, "First Part", 0)}${part(2, "Second Part", 6)}`,
  );
  execFileSync("ffmpeg", [
    "-v",
    "error",
    "-f",
    "lavfi",
    "-i",
    "color=teal:64x64",
    "-frames:v",
    "1",
    join(music, "Cover.PNG"),
  ]);
  return music;
}

export async function serve(folder, ...options) {
  const words = ["serve", "--port", "0", "--index", join(folder, "library.db"), ...options];
  const process = spawn(MOODNET, words, { stdio: ["ignore", "pipe", "ignore"] });
  const [url] = await once(createInterface(process.stdout), "line");
  return { url, stop: () => process.kill() };
}

/** `CHROMIUM` names another than the one on `PATH`. */
export function launch() {
  const found = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? found,
    args: ["--disable-quic"],
  });
}
