// Turns what was drawn on the map into a region or a path.

/** @import { Shape } from "./overlay.js" */
/** @import { Point } from "./view.js" */

/** The server takes 256. */
const MAX_POINTS = 96;
/** A region that fills less than this of its box was a straight drag, which means the box. */
const THINNEST_REGION = 0.15;

/**
 * @param {Shape} sketch
 * @returns {Shape | undefined} nothing if it is only a dot
 */
export function finished({ kind, points: all }) {
  if (all.every((point) => String(point) === String(all[0]))) return undefined;
  const stride = Math.ceil(all.length / MAX_POINTS);
  const points = all.filter((_, place) => place % stride === 0 || place === all.length - 1);
  if (kind === "path") return { kind, points };
  const [across, up] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [west, east, south, north] = [across, up].flatMap((own) => [
    Math.min(...own),
    Math.max(...own),
  ]);
  if (area(points) > THINNEST_REGION * (east - west) * (north - south)) return { kind, points };
  return {
    kind,
    points: [
      [west, south],
      [east, south],
      [east, north],
      [west, north],
    ],
  };
}

/** @param {Point[]} points */
function area(points) {
  const doubled = points.map(([x, y], place) => {
    const [nextX, nextY] = points[(place + 1) % points.length];
    return x * nextY - nextX * y;
  });
  return Math.abs(doubled.reduce((sum, part) => sum + part)) / 2;
}
