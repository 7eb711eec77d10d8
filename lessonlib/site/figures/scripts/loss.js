// A curve that grows while a model trains.

import * as Plot from "@observablehq/plot";

import { PLAIN_AXIS, drawFigure } from "./layout.js";

/** @import { Axis, Mark } from "./records.js" */

const MILLISECONDS_BETWEEN_DRAWINGS = 250;
const MOST_POINTS = 400;
const LOOKS = [["blue", "-"], ["orange", "--"], ["green", ":"], ["purple", "-."], ["red", "-"]];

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
export function lossCurve({ xlabel = "step", ylabel = "loss (nats)" } = {}) {
  const element = document.createElement("div");
  /** @type {Map<string, {x: number[], y: number[]}>} */
  const series = new Map();
  let waiting = false;

  function draw() {
    waiting = false;
    /** @type {Mark[]} */
    const marks = [...series].map(([label, { x, y }], at) => {
      const [color, linestyle] = LOOKS[at % LOOKS.length];
      const style = { label, color: `var(--fig-${color})`, linestyle, linewidth: 2, markersize: 6, clip_on: true };
      return { kind: "line", x: thinned(x), y: thinned(y), style: { ...style, marker: x.length === 1 ? "o" : "" } };
    });
    const entries = marks.map((mark) => ({ label: mark.style.label, mark })).filter(({ label }) => label);
    /** @param {"x" | "y"} name */
    const finite = (name) => marks.flatMap((mark) => /** @type {number[]} */ (mark[name]).filter(Number.isFinite));
    const axes = { x: axisOf(xlabel, [0, ...finite("x")]), y: axisOf(ylabel, finite("y")) };
    const plain = { titles: { left: "", center: "", right: "" }, aspect: null, bare: false, framed: true, legend: null };
    element.replaceChildren(
      drawFigure({
        ...{ title: "", xlabel: "", ylabel: "", widths: [380], heights: [150], colorbars: [], palette: {}, remarks: [] },
        panels: [{ place: [0, 0], ...axes, ...plain, marks }],
        legend: entries.length ? { title: "", entries } : null,
      }),
    );
  }

  /**
   * @param {number} step
   * @param {number | null} loss
   * @param {string} name Of the series, if there are several.
   */
  function add(step, loss, name = "") {
    const points = series.get(name) ?? { x: [], y: [] };
    series.set(name, points);
    points.x.push(step);
    points.y.push(loss ?? NaN);
    if (!waiting) setTimeout(draw, element.firstChild ? MILLISECONDS_BETWEEN_DRAWINGS : 0);
    waiting = true;
  }

  return { element, add };
}
