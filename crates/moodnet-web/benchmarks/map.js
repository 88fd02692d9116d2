// Times the map of a running server: until it is drawn, and from frame to frame while it pans.

import { launch } from "../tests/support.js";

const [LOADS, FRAMES] = [5, 120];
const browser = await launch();
const share = (times, part) =>
  times.toSorted((a, b) => a - b)[Math.floor(part * times.length)].toFixed(0);

/** Drags the map in a circle, by one step for each frame. */
async function pan(frames) {
  const map = document.querySelector("#map");
  const [{ x, y, width, height }, gaps] = [map.getBoundingClientRect(), []];
  let last = await new Promise(requestAnimationFrame);
  for (let frame = 0; frame < frames; frame++) {
    const [clientX, clientY] = [
      x + width / 2 + 90 * Math.sin(frame / 9),
      y + height / 2 + 90 * Math.cos(frame / 9),
    ];
    map.dispatchEvent(new PointerEvent("pointermove", { pointerId: 1, clientX, clientY }));
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
}

for (const deviceScaleFactor of [1, 2]) {
  const loads = [];
  let page;
  for (let load = 0; load < LOADS; load++) {
    await page?.close();
    page = await browser.newPage({ viewport: { width: 1440, height: 900 }, deviceScaleFactor });
    await page.goto(process.argv[2]);
    const drawn = await page.waitForFunction(
      () => performance.getEntriesByName("map drawn")[0]?.startTime,
    );
    loads.push(await drawn.jsonValue());
  }
  console.log(
    `At ${deviceScaleFactor}x, the map is drawn after ${share(loads, 0.5)} ms, and at worst ${share(loads, 0.99)}`,
  );
  for (const zooms of [1, 4]) {
    await page.click("#zoom-in", { clickCount: zooms });
    await page.hover("#map");
    await page.mouse.down();
    const gaps = await page.evaluate(pan, FRAMES);
    await page.mouse.up();
    console.log(
      `  zoomed in ${zooms} more: frames take ${share(gaps, 0.5)} ms, and 95% ${share(gaps, 0.95)}`,
    );
  }
  await page.close();
}
await browser.close();
