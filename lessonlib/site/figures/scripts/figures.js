// A cell's figures after a run: drawn from the reader's code, with the published ones a press away.

import { all, button, element, notebookOffer } from "../../running/scripts/dom.js";
import { drawFigure } from "./layout.js";
import { Refusal } from "./paints.js";

export { lossCurve } from "./loss.js";

/**
 * @param {import("./records.js").Recorded} record
 * @returns {HTMLElement | string} The figure, or what stands in its way.
 */
function attempt(record) {
  if ("refused" in record) return record.refused.slice(0, 5).join("; ");
  try {
    return drawFigure(record);
  } catch (error) {
    return error instanceof Refusal ? error.message : `a figure that the chart library refuses (${error})`;
  }
}

/**
 * Limits that were chosen for the published data may hide some of a reader's.
 * @param {import("./records.js").Panel} panel
 */
function hidesASeries(panel) {
  /** @param {import("./records.js").Mark} mark @param {"x" | "y"} axis */
  function isBeyond(mark, axis) {
    const [low, high] = panel[axis].limits.toSorted((a, b) => a - b);
    const values = mark.across === axis ? [] : mark[axis].filter((value) => value !== null);
    const slack = (high - low) / 100;
    const sides = new Set(values.map((value) => (value < low - slack ? -1 : Number(value > high + slack))));
    // A line with a point on each side and none within is a guide, drawn across the frame.
    return sides.has(0) ? sides.size > 1 : sides.size === 1;
  }
  const series = panel.marks.filter(({ kind, style }) => ["line", "points"].includes(kind) && style.transform !== "axes");
  return series.some((mark) => isBeyond(mark, "x") || isBeyond(mark, "y"));
}

export class Figures {
  /** @type {Element[]} */
  #added = [];

  /** @param {HTMLElement} cell */
  constructor(cell) {
    this.cell = cell;
    this.published = all(".cell_output :is(svg.plot, img)", cell);
  }

  /**
   * @param {import("./records.js").Recorded[]} records What the cell drew in this run.
   * @param {boolean} affected Whether an edit can reach the cell. If not, the published figure is right.
   */
  show(records, affected) {
    this.reset();
    const isPublished = this.published.length > 0;
    if (isPublished ? !affected : !records.length) return;
    const drawn = records.map(attempt);
    const figures = drawn.filter((each) => typeof each !== "string");
    const refused = drawn.filter((each) => typeof each === "string");
    const mine = element("div", "", ...figures);
    if (refused.length) {
      const why = `No figure is drawn, because the page cannot draw ${refused.join("; ")}.`;
      mine.append(element("p", "run-note run-stale-note", why, ...notebookOffer()));
    } else if (!figures.length) {
      mine.append(element("p", "run-note run-stale-note", "Your code drew no figure here."));
    }
    if (records.some((record) => "panels" in record && record.panels.some(hidesASeries))) {
      mine.append(element("p", "run-note run-stale-note", "Some of the data lie outside the limits that the code gives the axes."));
    }
    const remarks = new Set(records.flatMap((record) => ("remarks" in record ? record.remarks : [])));
    if (remarks.size) mine.append(element("p", "run-note run-stale-note", [...remarks].join(" ")));
    if (!isPublished) return this.#place(mine);

    const note = element("span", "run-note");
    /** @param {boolean} published */
    const choose = (published) => {
      mine.hidden = published;
      for (const each of this.published) each.classList.toggle("redrawn-away", !published);
      toggle.setAttribute("aria-pressed", String(published));
      const yours = figures.length ? "Drawn from your code." : "";
      note.textContent = published ? "The published figure, without your edits." : yours;
    };
    const toggle = button("Show published figure", () => choose(!mine.hidden));
    choose(false);
    // The button is above both, so that it stays under the pointer when they differ in height.
    this.#place(element("div", "run-tools redrawn-tools", toggle, note), mine);
  }

  /**
   * For a cell that ended in an error. Half a figure would mislead, but a refused call may be the cause.
   * @param {import("./records.js").Recorded[]} records
   */
  fail(records) {
    if (records.some((record) => "refused" in record)) this.show(records, true);
    else this.markStale();
  }

  /** For a cell that an edit can reach, but which did not run. */
  markStale() {
    this.reset();
    if (!this.published.length) return;
    for (const each of this.published) each.classList.add("run-stale");
    const why = "Drawn from the published code: the figure below does not show your edits.";
    this.#place(element("p", "run-note run-stale-note", why));
  }

  reset() {
    for (const each of this.#added.splice(0)) each.remove();
    for (const each of this.published) each.classList.remove("run-stale", "redrawn-away");
  }

  /** @param {HTMLElement[]} parts */
  #place(...parts) {
    this.#added = parts;
    if (this.published.length) this.published[0].before(...parts);
    else this.cell.append(...parts);
  }
}
