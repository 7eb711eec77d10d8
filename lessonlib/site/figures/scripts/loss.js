// A curve that grows while a model trains.

import * as Plot from "@observablehq/plot";

import { PLAIN_AXIS, drawFigure } from "./layout.js";

/** @import { Axis } from "./records.js" */

const MILLISECONDS_BETWEEN_DRAWINGS = 250;
const MOST_POINTS = 400;

/**
 * @param {string} label
 * @param {number[]} values
 * @returns {Axis}
 */
function axisOf(label, values) {
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  const domain = low < high ? [low, high] : [Math.min(low, 0), Math.max(high, 0) + 1];
  const [first, last] = /** @type {number[]} */ (Plot.scale({ x: { type: "linear", domain, nice: 4 } }).domain);
  const ticks = [first, (first + last) / 2, last];
  const labels = ticks.map((tick) => tick.toLocaleString("en", { maximumSignificantDigits: 5 }));
  return { ...PLAIN_AXIS, label, limits: [first, last], ticks, labels };
}

/**
 * A long series as the means of equal stretches. A stretch with a loss that is not finite is a gap.
 * @param {number[]} values
 */
function thinned(values) {
  const stretch = Math.ceil(values.length / MOST_POINTS);
  return Array.from({ length: Math.ceil(values.length / stretch) }, (_, at) => {
    const some = values.slice(at * stretch, (at + 1) * stretch);
    return some.reduce((sum, value) => sum + value) / some.length;
  });
}

/** Put `element` in the page, and call `add` as often as there is news. */
export function lossCurve() {
  const element = document.createElement("div");
  /** @type {Record<"steps" | "losses", number[]>} */
  const { steps, losses } = { steps: [], losses: [] };
  let waiting = false;

  function draw() {
    waiting = false;
    const [x, y] = [thinned(steps), thinned(losses)];
    const style = { color: "var(--fig-blue)", linestyle: "-", linewidth: 2, markersize: 6, clip_on: true, marker: x.length === 1 ? "o" : "" };
    const axes = { x: axisOf("steps", [0, ...x]), y: axisOf("loss (bits)", y.filter(Number.isFinite)) };
    const plain = { titles: { left: "", center: "", right: "" }, aspect: null, bare: false, framed: true, legend: null };
    element.replaceChildren(
      drawFigure({
        ...{ title: "", xlabel: "", ylabel: "", widths: [380], heights: [150], colorbars: [], palette: {}, remarks: [], legend: null },
        panels: [{ place: [0, 0], ...axes, ...plain, marks: [{ kind: "line", x, y, style }] }],
      }),
    );
  }

  /** @type {(step: number, bits: number | null) => void} */
  function add(step, bits) {
    steps.push(step);
    losses.push(bits ?? NaN);
    if (!waiting) setTimeout(draw, element.firstChild ? MILLISECONDS_BETWEEN_DRAWINGS : 0);
    waiting = true;
  }

  return { element, add };
}
