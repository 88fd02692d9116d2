// The page, used as people use it.

import assert from "node:assert/strict";
import { readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import axe from "axe-core";

import { EXAMPLE, MARKUP, launch, makeMusic, moodnet, scratch, serve } from "./support.js";

const folder = scratch();
let browser, server, music;

before(async () => {
  music = makeMusic(folder);
  moodnet(folder, "scan", music);
  [browser, server] = await Promise.all([launch(), serve(folder)]);
});

after(async () => {
  server.stop();
  await browser.close();
  rmSync(folder, { recursive: true });
});

const listed = (...filters) =>
  moodnet(folder, "list", "--format", "json", ...filters)
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** The test fails if a script does, or if the page asks for anything from elsewhere. */
async function open(context, url = server.url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  const problems = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => problems.push(error.message));
  page.on(
    "request",
    (request) =>
      /^(blob|data):|^http:\/\/127\.0\.0\.1:/.test(request.url()) || problems.push(request.url()),
  );
  context.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return page;
}

const button = (page, name) => page.getByRole("button", { name, exact: true });
const shows = (page, selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const drawn = (page) =>
  page.waitForFunction(() => performance.getEntriesByName("map drawn").length);
const picture = (page) =>
  page.evaluate(
    () =>
      new Promise((resolve) =>
        requestAnimationFrame(() => resolve(document.querySelector("#dots").toDataURL())),
      ),
  );

async function pixelOf(page, valence, energy) {
  const { x, y, width, height } = await page.locator("#map").boundingBox();
  return [x + width / 2 + valence * (width / 2 - 12), y + height / 2 - energy * (height / 2 - 12)];
}

async function draw(page, tool, points) {
  await drawn(page);
  await button(page, tool).click();
  for (const [place, point] of points.entries()) {
    await page.mouse.move(...(await pixelOf(page, ...point)), { steps: 8 });
    if (!place) await page.mouse.down();
  }
  await page.mouse.up();
  await page.locator("#playlist-list li").first().waitFor();
}

/** Waits until it is heard between these seconds of a source with this in its address. */
const plays = (page, source, from = 0.2, to = 60) =>
  page.waitForFunction(
    ([source, from, to]) => {
      const { src, paused, readyState, currentTime } = document.querySelector("audio");
      return (
        src.includes(source) && !paused && readyState > 2 && currentTime > from && currentTime < to
      );
    },
    [source, from, to],
  );

async function drop(page, name, bytes) {
  await drawn(page);
  const dataTransfer = await page.evaluateHandle(
    ([name, base64]) => {
      const transfer = new DataTransfer();
      transfer.items.add(
        new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name),
      );
      return transfer;
    },
    [name, bytes.toString("base64")],
  );
  await page.dispatchEvent("main", "drop", { dataTransfer });
}

test("a dot shows its title as text, and plays when clicked", async (context) => {
  const [page, [track]] = [await open(context), listed("--title", "bold")];
  await drawn(page);
  const pixel = await pixelOf(page, track.valence, track.energy);
  await page.mouse.move(...pixel);
  assert.equal(await page.locator("#tooltip b").textContent(), MARKUP);
  await page.mouse.click(...pixel);
  await plays(page, `${track.id}/audio`);
  await shows(page, ".line", "onerror=window.ran=1");
  for (const selector of ["#song h2", "#now b"])
    assert.equal(await page.locator(selector).textContent(), MARKUP);
  assert.equal(await page.locator("img[src=x], main script").count(), 0);
  assert.equal(await page.evaluate(() => window.ran), undefined);
});

test("the map zooms, pans, searches and filters", async (context) => {
  const page = await open(context);
  await drawn(page);
  const whole = await picture(page);
  await button(page, "Zoom in").click();
  const near = await picture(page);
  await page.mouse.move(...(await pixelOf(page, 0, 0)));
  await page.mouse.down();
  await page.mouse.move(...(await pixelOf(page, 0.3, 0.3)), { steps: 4 });
  await page.mouse.up();
  assert.equal(new Set([whole, near, await picture(page)]).size, 3);
  await button(page, "Show the whole map").click();
  assert.equal(await picture(page), whole);

  await page.getByLabel("Search").fill("band PART");
  await shows(page, "#track-count", "2 tracks");
  await page.waitForFunction(
    (whole) => document.querySelector("#dots").toDataURL() !== whole,
    whole,
  );
  await button(page, "Clear").click();
  await shows(page, "#track-count", "6 tracks");
  const { mood } = listed()[0];
  await page.locator(`#mood-filters [value=${mood}]`).click();
  await shows(page, "#track-count", `${listed("--mood", mood).length} track`);
  await button(page, "Filters").click();
  await page.getByLabel("Years").fill("soon");
  await shows(page, "#track-problem", "not `soon`");
});

test("the song view follows playback", async (context) => {
  const page = await open(context);
  await button(page, "Open Open Road").click();
  await page.locator(".line").nth(3).click();
  await plays(page, "/audio", 5);
  await page.locator("li:nth-child(4) > .line[aria-current]").waitFor();
  assert.ok(parseFloat(await page.locator(".playhead").evaluate((own) => own.style.left)) > 15);
  await page.locator("li:nth-child(5) > .line[aria-current]").waitFor();
  assert.deepEqual(await page.locator(".scores").first().locator("thead th").allTextContents(), [
    "mood",
    "Audio",
    "Lyrics",
    "Together",
  ]);
  for (const image of [".timeline img", ".song-head img"])
    await page.locator(image).evaluate((own) => own.decode());
  assert.equal(await page.locator("#song .track-list li").count(), 5);
});

test("a format that the browser lacks is decoded, and can be sought in", async (context) => {
  const page = await open(context);
  await page.locator(".track", { hasText: "Lossless" }).click();
  await plays(page, "/wav");
  await page.locator("#seek").fill("20");
  await plays(page, "/wav", 20.2, 23);
});

test("a cue sheet's track plays its own stretch, and then the next follows", async (context) => {
  const page = await open(context);
  await page.getByLabel("Order").selectOption("By folder");
  await shows(page, "#track-list li:first-child", "First Part");
  await page.locator(".track").first().click();
  await page.locator("#seek").fill("5.5");
  await shows(page, "#now", "Second Part");
  await plays(page, `${listed("--title", "second")[0].id}/audio`, 6.1, 9);
});

test("a path and a region give playlists, which download as they are shown", async (context) => {
  const page = await open(context);
  await draw(page, "Path", [
    [-1, 0],
    [0, 0],
    [1, 0],
  ]);
  const titles = await page.locator("#playlist-list b").allTextContents();
  const tracks = titles.map((title) => listed().find((track) => track.title === title));
  assert.ok(tracks.length === 6 && tracks[0].valence < tracks[5].valence);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Download").click(),
  ]);
  const lines = readFileSync(await download.path(), "utf8")
    .trim()
    .split("\n");
  assert.match(download.suggestedFilename(), /\.m3u8$/);
  assert.deepEqual(
    lines.filter((line) => !line.startsWith("#")),
    tracks.map((track) => track.path),
  );

  await button(page, "Discard").click();
  await draw(page, "Region", [
    [0, 1.01],
    [1.01, 1.01],
    [1.01, -1.01],
    [0, -1.01],
  ]);
  const inside = listed("--valence", "0..").map((track) => track.title);
  assert.deepEqual(
    (await page.locator("#playlist-list b").allTextContents()).sort(),
    inside.sort(),
  );
});

test("one click corrects a mood, and one takes that back", async (context) => {
  const page = await open(context);
  await button(page, "Open Open Road").click();
  await page.locator("#song .chip[value=angry]").click();
  await shows(page, "#song", "Set by you");
  assert.deepEqual(
    listed("--corrected").map(({ title, mood }) => [title, mood]),
    [["Open Road", "angry"]],
  );
  await page.getByRole("tab", { name: "Tracks" }).click();
  await shows(page, "#track-list li", /Open Road.*angry/);
  await page.getByRole("tab", { name: "Song" }).click();
  await button(page, "Undo my correction").click();
  await shows(page, "#song", "Not right?");
  assert.deepEqual(listed("--corrected"), []);
});

test("a dropped song and pasted lyrics are analysed, and other files are refused", async (context) => {
  const page = await open(context);
  await drop(page, "<b>notes.mp3", Buffer.from("These are no samples. ".repeat(99)));
  await shows(page, "#upload-problem", "<b>notes.mp3: not an audio file");
  await page.keyboard.press("Escape");
  await drop(page, "mine.m4a", readFileSync(join(music, "apple.m4a")));
  await shows(page, "#song", "not in the library");
  await page.locator(".timeline img").evaluate((own) => own.decode());
  await shows(page, "#song .track-list li:first-child", "Lossless");
  await page.locator("#song").getByRole("button", { name: "Play", exact: true }).click();
  await plays(page, "blob:");

  await button(page, "Analyse a song").click();
  await page
    .locator("#upload-lyrics")
    .fill("Cold rain on the grave, and I cry alone\nwith my sorrow and tears, you are gone");
  await button(page, "Analyse").click();
  await shows(page, ".song-head", /Pasted lyrics.*sad/);
  await button(page, "Analyse a song").click();
  await page.locator("#upload-files").setInputFiles([EXAMPLE, EXAMPLE.replace(/mp3$/, "lrc")]);
  await button(page, "Analyse").click();
  await shows(page, ".scores", "Together");
  assert.equal(listed().length, 6);
});

test("the keyboard alone plays, draws and corrects", async (context) => {
  const page = await open(context);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const tabTo = async (selector, key = "Tab") => {
    for (let stops = 0; !(await page.locator(`${selector}:focus`).count()); stops++) {
      assert.ok(stops < 40, `${selector} is out of reach`);
      await press(key);
    }
  };
  await drawn(page);
  await tabTo("#map");
  await press("ArrowRight", "+", "0", "Enter");
  await plays(page, "api/tracks");
  await page.locator("#song .chip").first().waitFor();
  await tabTo("#song .chip[value=sad]");
  await press("Enter");
  await shows(page, "#song", "Set by you");
  await tabTo(".section-head button", "Shift+Tab");
  await press("Enter");
  await shows(page, "#song", "Not right?");
  await tabTo("#map-tools [data-tool=path]", "Shift+Tab");
  await press("Enter", "Enter", "ArrowUp", "ArrowUp", "Enter", "Enter");
  await page.locator("#playlist-list li").first().waitFor();
  await tabTo("#playlist-list .track");
  await press("ArrowDown", "Enter");
  await page.locator("#playlist-list li:nth-child(2)[aria-current]").waitFor();
});

test("dragging past a track's end goes on by one track", async (context) => {
  const page = await open(context);
  await page.getByLabel("Order").selectOption("By title");
  await shows(page, "#track-list li:nth-child(2)", "First Part");
  await page.locator(".track", { hasText: "Lossless" }).click();
  await plays(page, "/wav");
  const { x, y, width, height } = await page.locator("#seek").boundingBox();
  await page.mouse.move(x + width / 2, y + height / 2);
  await page.mouse.down();
  await page.mouse.move(x + width + 100, y, { steps: 40 });
  assert.equal(await page.locator("#now b").textContent(), "Lossless");
  await page.mouse.up();
  await shows(page, "#now", "Loud");
});

test("a missing file says so, and is tried again", async (context) => {
  const [page, file] = [await open(context), join(music, "loud.wav")];
  renameSync(file, `${file}.away`);

  await page.locator(".track", { hasText: "Loud" }).click();
  await shows(page, "#notice", "loud.wav: cannot be read");
  await button(page, "Open Loud").click();
  await shows(page, "#song .problem", "cannot be read");
  renameSync(`${file}.away`, file);
  await page.locator("#now").click();
  await page.locator(".timeline").waitFor();
});

test("an empty library says how to start, and fills while a scan runs", async (context) => {
  const empty = scratch();
  const own = await serve(empty);
  context.after(() => {
    own.stop();
    rmSync(empty, { recursive: true });
  });
  const page = await open(context, own.url);
  await shows(page, "#welcome", `moodnet scan ~/Music --index ${join(empty, "library.db")}`);
  moodnet(empty, "scan", music);
  await drawn(page);
  await shows(page, "#track-count", "6 tracks");
});

test("a token comes from the link or is asked for, and also opens the sound", async (context) => {
  const own = await serve(folder, "--allow-host", "music.test");
  context.after(own.stop);
  const [address, token] = own.url.split("#token=");
  const linked = await open(context, own.url);
  await linked.locator(".track").first().click();
  await plays(linked, "api/tracks");
  assert.equal(linked.url(), address);

  const page = await open(context, address);
  for (const [given, selector, says] of [
    ["wrong", "#login-problem", "does not take"],
    [token, "#track-count", "6 tracks"],
  ]) {
    await page.getByLabel("Token", { exact: true }).fill(given);
    await page.keyboard.press("Enter");
    await shows(page, selector, says);
  }
});

for (const colorScheme of ["light", "dark"]) {
  for (const width of [1280, 360]) {
    test(`in ${colorScheme} at ${width} pixels, it fits and axe finds nothing`, async (context) => {
      const page = await open(context, server.url, {
        colorScheme,
        viewport: { width, height: 800 },
      });
      await page.evaluate(axe.source);
      const check = async () => {
        const { violations } = await page.evaluate(() => window.axe.run());
        assert.deepEqual(
          violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.target)}`),
          [],
        );
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      };
      await page.locator(".track", { hasText: "Open Road" }).click();
      await check();
      await button(page, "Open Open Road").click();
      await page.locator(".line").first().waitFor();
      await check();
    });
  }
}
