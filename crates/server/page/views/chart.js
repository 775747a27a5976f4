/** Draws the Pareto front. It is drawn at its size on the screen, so that its text is never scaled. */

import { svg } from "../dom.js";
import { decimal, percent, titled } from "../logic/format.js";
import { byMove, undominated } from "../logic/front.js";

/** @import { Point } from "../logic/front.js" */

const HEIGHT = 250;
const MARGIN = { top: 14, right: 14, bottom: 42, left: 54 };
/** The room that a label's letter and line take, roughly. */
const LETTER = { width: 6.6, height: 15 };
const LONGEST_LABEL = 30;

/**
 * Fits `values` between two pixels, with round ticks.
 * @param {number[]} values
 * @param {number} from
 * @param {number} to
 */
function scale(values, from, to) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const pad = Math.max(0.02, (most - least) * 0.12);
  const [low, high] = [least - pad, most + pad];
  const rough = (high - low) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((it) => it * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return {
    at: (/** @type {number} */ value) => from + ((value - low) / (high - low)) * (to - from),
    ticks: Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step),
  };
}

/**
 * Names each move beside its dot, in order, leaving out those that would cover an earlier name.
 * @param {{ move: string, x: number, y: number }[]} places
 * @param {number} width
 */
function labels(places, width) {
  /** @type {{ left: number, right: number, y: number }[]} */
  const taken = [];
  return places.flatMap(({ move, x, y: dotY }, index) => {
    const text = move.length > LONGEST_LABEL ? `${move.slice(0, LONGEST_LABEL - 1)}…` : move;
    const length = text.length * LETTER.width;
    const fitsRight = x + 10 + length < width;
    const [left, y] = fitsRight ? [x + 10, dotY - 9] : [Math.max(MARGIN.left, x - 10 - length), dotY + 18];
    const covers = taken.some(
      (it) => it.left < left + length && left < it.right && Math.abs(it.y - y) < LETTER.height,
    );
    if (covers) return [];
    taken.push({ left, right: left + length, y });
    return svg("text", { class: index === 0 ? "name now" : "name", x: left, y }, text);
  });
}

/**
 * @param {{ points: Point[], current: Point, axes: string[], width: number }} plot
 * @param {(point: Point) => void} onChoose
 */
export function chart({ points, current, axes, width }, onChoose) {
  const [right, bottom] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const along = (/** @type {string} */ name) => [current, ...points].map(({ values }) => values[name]);
  const [across, up] = [scale(along(axes[0]), MARGIN.left, right), scale(along(axes[1]), bottom, MARGIN.top)];
  const place = (/** @type {Point} */ { move, values }) => ({
    move,
    x: across.at(values[axes[0]]),
    y: up.at(values[axes[1]]),
  });

  const grid = [
    ...across.ticks.flatMap((tick) => [
      svg("path", { class: "grid", d: `M${across.at(tick)} ${MARGIN.top}V${bottom}` }),
      svg("text", { x: across.at(tick), y: bottom + 16, "text-anchor": "middle" }, decimal(tick)),
    ]),
    ...up.ticks.flatMap((tick) => [
      svg("path", { class: "grid", d: `M${MARGIN.left} ${up.at(tick)}H${right}` }),
      svg("text", { x: MARGIN.left - 6, y: up.at(tick) + 4, "text-anchor": "end" }, decimal(tick)),
    ]),
    svg("text", { class: "axis", x: (MARGIN.left + right) / 2, y: HEIGHT - 6 }, `${titled(axes[0])} →`),
    svg(
      "text",
      { class: "axis", transform: `translate(11 ${bottom / 2}) rotate(-90)` },
      `${titled(axes[1])} →`,
    ),
  ];
  const line = undominated(points, axes)
    .map(place)
    .map(({ x, y }) => `${x},${y}`);
  const dots = points.map((point) => {
    const { x, y } = place(point);
    const mix = Object.entries(point.preferences).map(([name, share]) => `${name} ${percent(share)}`);
    const kind = point.move === current.move ? "dot same" : "dot";
    const title = svg("title", {}, `${point.move}, at ${mix.join(", ")}`);
    return svg("circle", { class: kind, cx: x, cy: y, r: 4, onclick: () => onChoose(point) }, title);
  });
  const others = byMove(points)
    .filter(({ move }) => move !== current.move)
    .sort((a, b) => b.count - a.count);
  const now = place(current);
  const expects = axes.map((name) => `${name} ${decimal(current.values[name])}`).join(" and ");
  const summary = `${axes[1]} against ${axes[0]} at ${points.length} mixes. The present move, ${current.move}, expects ${expects}.`;
  return svg(
    "svg",
    { class: "chart", viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": summary },
    ...grid,
    svg("polyline", { class: "front", points: line.join(" ") }),
    ...dots,
    svg("circle", { class: "current", cx: now.x, cy: now.y, r: 8 }),
    ...labels([now, ...others.map(place)], width),
  );
}
