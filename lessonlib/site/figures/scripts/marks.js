// Each kind of recorded mark, as Observable Plot's marks.

import * as Plot from "@observablehq/plot";

import { LINE_HEIGHT, measure } from "./lettering.js";
import { Refusal, colorMap } from "./paints.js";

/** @import { Mark, Marks, Numbers } from "./records.js" */

/**
 * Where marks are drawn.
 * @typedef {object} Canvas
 * @property {import("./paints.js").Paints} paints
 * @property {Required<Plot.Scale>} x
 * @property {Required<Plot.Scale>} y
 * @property {Mark[]} images
 */

/** @type {Record<string, number[]>} In line widths, as in matplotlib. */
const DASHES = { "--": [3.7, 1.6], "-.": [6.4, 1.6, 1, 1.6], ":": [1, 1.65] };
/** @type {Record<string, Plot.CurveName>} */
const CURVES = { "steps-pre": "step-before", "steps-mid": "step", "steps-post": "step-after" };
/** @type {Record<string, [symbol: Plot.SymbolName, radius: number, rotate?: number]>} */
const MARKERS = {
  ".": ["circle", 0.25],
  o: ["circle", 0.5],
  s: ["square", 0.56],
  D: ["square", 0.56, 45],
  d: ["diamond", 0.44],
  "^": ["triangle", 0.4],
  ">": ["triangle", 0.4, 90],
  v: ["triangle", 0.4, 180],
  "<": ["triangle", 0.4, 270],
  "*": ["star", 0.3],
  P: ["cross", 0.42],
  "+": ["plus", 0.4],
  x: ["times", 0.4],
};
/** @type {Record<string, "start" | "middle" | "end">} */
export const ANCHORS = { left: "start", center: "middle", right: "end" };

/** @param {unknown[]} value Values to be used as they are. */
const unscaled = (value) => ({ value, scale: null });

/**
 * A mark's coordinates along one axis, as the chart's scale takes them.
 * @param {Marks["line"]} mark
 * @param {"x" | "y"} name
 * @param {Canvas} canvas
 * @param {Numbers} values
 * @returns {number[]}
 */
function along(mark, name, canvas, values = mark[name]) {
  const scale = canvas[name];
  const [start, end] = scale.range;
  const isShare = mark.across === name || mark.style.transform === "axes";
  return values.map((value) => {
    if (value === null) return NaN;
    if (isShare) return scale.invert(start + value * (end - start));
    // As in matplotlib, zero is far below a log scale's frame, so that a bar still rises from it.
    return scale.type === "log" && value <= 0 ? 1e-200 : value;
  });
}

/** @param {Record<string, any>} style */
function common({ alpha, clip_on, linestyle, linewidth }) {
  const strokeDasharray = DASHES[linestyle]?.map((length) => length * linewidth).join();
  return { opacity: alpha, clip: Boolean(clip_on), strokeWidth: linewidth, strokeDasharray };
}

/**
 * @param {string} marker
 * @param {number[]} sizes Each one's width.
 * @param {{fill: any, stroke: any}} colors
 */
function symbols(marker, sizes, { fill, stroke }) {
  const [symbol, radius, rotate] = MARKERS[marker];
  const r = sizes.length === 1 ? radius * sizes[0] : unscaled(sizes.map((size) => radius * size));
  return { symbol, r, rotate, fill, stroke, sort: null };
}

/**
 * The same shapes again for a hatch, if the style has one.
 * @param {Record<string, any>} style
 * @param {Canvas} canvas
 * @param {(look: Plot.MarkOptions) => Plot.Markish} shapes
 */
function filled(style, { paints }, shapes) {
  const stroke = paints.color(style.edgecolor);
  const fills = [paints.color(style.facecolor), ...(style.hatch ? paints.hatch(style.hatch) : [])];
  return fills.map((fill) => shapes({ ...common(style), fill, stroke }));
}

/**
 * The box that a text fills, in points from the frame's top left corner.
 * @param {Marks["text"]} mark
 * @param {Canvas} canvas
 */
export function textBox(mark, canvas) {
  const { size, rotation, ha, va, family } = mark.style;
  const { width, height } = measure(mark.text, size, rotation, family === "monospace");
  const [x, y] = [canvas.x.apply(along(mark, "x", canvas)[0]), canvas.y.apply(along(mark, "y", canvas)[0])];
  const left = x + mark.offset[0] - width * (ha === "center" ? 0.5 : ha === "right" ? 1 : 0);
  const above = va === "top" ? 0 : va.startsWith("center") ? height / 2 : height;
  const top = y - mark.offset[1] - above + (va === "baseline" ? size / 4 : 0);
  return { left, top, right: left + width, bottom: top + height };
}

/**
 * An annotation is drawn only while the point that it is about is in view.
 * @param {Marks["text"]} mark
 * @param {Canvas} canvas
 */
export function isInView({ about, style }, { x, y }) {
  if (!about || style.transform === "axes") return true;
  return [x, y].every(({ apply, range: [start, end] }, axis) => {
    const at = about[axis] === null ? NaN : apply(about[axis]);
    return Math.min(start, end) - 0.01 < at && at < Math.max(start, end) + 0.01;
  });
}

/**
 * @param {Marks["text"]} mark
 * @param {Canvas} canvas
 */
function isOnAnImage(mark, canvas) {
  const { left, right, top, bottom } = textBox(mark, canvas);
  const middle = { x: canvas.x.invert((left + right) / 2), y: canvas.y.invert((top + bottom) / 2) };
  /** @param {Mark} image @param {"x" | "y"} axis */
  const spans = (image, axis) => (Number(image[axis][0]) - middle[axis]) * (Number(image[axis].at(-1)) - middle[axis]) <= 0;
  return canvas.images.some((image) => spans(image, "x") && spans(image, "y"));
}

/** @type {{[Kind in keyof Marks]: (marks: Marks[Kind][], canvas: Canvas) => Plot.Markish}} */
const KINDS = {
  line: (lines, canvas) =>
    lines.map((line) => {
      const { style } = line;
      const place = { x: along(line, "x", canvas), y: along(line, "y", canvas), ...common(style) };
      const [stroke, edge, face] = [style.color, style.markeredgecolor, style.markerfacecolor].map((color) =>
        canvas.paints.color(color ?? style.color, canvas.images.length > 0),
      );
      const curve = CURVES[style.drawstyle];
      const colors = { fill: style.fillstyle === "none" ? "none" : face, stroke: edge };
      const outline = { strokeWidth: style.markeredgewidth, strokeDasharray: undefined };
      return [
        style.linestyle ? Plot.line(line.x, { ...place, stroke, curve, strokeLinecap: "butt" }) : null,
        style.marker ? Plot.dot(line.x, { ...place, ...symbols(style.marker, [style.markersize], colors), ...outline }) : null,
      ];
    }),

  rect(rects, canvas) {
    const [x, y] = [rects.map((each) => along(each, "x", canvas)), rects.map((each) => along(each, "y", canvas))];
    const [x1, x2, y1, y2] = [x, y].flatMap((ends) => [0, 1].map((end) => ends.map((pair) => pair[end])));
    return filled(rects[0].style, canvas, (look) => Plot.rect(rects, { x1, x2, y1, y2, ...look }));
  },

  area: (areas, canvas) =>
    areas.map((area) => {
      const place = { x: along(area, "x", canvas), y1: along(area, "y", canvas, area.base), y2: along(area, "y", canvas) };
      return filled(area.style, canvas, (look) => Plot.areaY(area.x, { ...place, ...look }));
    }),

  points: (clouds, canvas) =>
    clouds.map((points) => {
      const { style, colors = [], values = [], shading } = points;
      const fills = shading ? values.map(colorMap(shading)) : colors.map((color) => canvas.paints.color(color));
      const fill = fills.length === 1 ? (fills[0] ?? "none") : unscaled(fills);
      // One end of a colour map is lost against the page in either theme, unless it has an outline.
      const outline = style.edgecolor ? canvas.paints.color(style.edgecolor) : shading ? "var(--fig-muted)" : fill;
      const stroke = ["x", "+"].includes(style.marker) ? fill : outline; // these have no face to fill
      const look = symbols(style.marker || "o", points.sizes.map((area) => Math.sqrt(area ?? 0)), { fill, stroke });
      return Plot.dot(points.x, { x: along(points, "x", canvas), y: along(points, "y", canvas), ...common(style), ...look });
    }),

  mesh: (meshes, canvas) =>
    meshes.map((mesh) => {
      const [x, y] = [along(mesh, "x", canvas), along(mesh, "y", canvas)];
      const columns = x.length - 1;
      const [x1, x2] = [0, 1].map((end) => mesh.values.map((_, at) => x[(at % columns) + end]));
      const [y1, y2] = [0, 1].map((end) => mesh.values.map((_, at) => y[Math.floor(at / columns) + end]));
      const fill = unscaled(mesh.values.map(colorMap(mesh.shading)));
      const stroke = canvas.paints.color(mesh.style.edgecolor);
      return Plot.rect(mesh.values, { x1, x2, y1, y2, ...common(mesh.style), fill, stroke });
    }),

  image(images, canvas) {
    if (canvas.x.type !== "linear" || canvas.y.type !== "linear") throw new Refusal("imshow() on a log scale");
    return images.map(({ x, y, values, shading, style }) => {
      const corners = { x1: x[0] ?? 0, x2: x.at(-1) ?? 0, y1: y[0] ?? 0, y2: y.at(-1) ?? 0 };
      const size = { width: x.length - 1, height: y.length - 1 };
      const fill = unscaled(values.map(colorMap(shading)));
      return Plot.raster(values, { ...corners, ...size, fill, opacity: style.alpha, clip: true, imageRendering: "pixelated" });
    });
  },

  text(all, canvas) {
    const texts = all.filter((each) => isInView(each, canvas));
    const { box, color, family, ha, rotation, size, style: fontStyle, weight, alpha } = all[0].style;
    const boxes = texts.map((each) => textBox(each, canvas));
    /** @param {"x" | "y"} axis @param {(box: (typeof boxes)[0]) => number} place */
    const at = (axis, place) => boxes.map((each) => canvas[axis].invert(place(each)));
    const anchor = rotation ? "center" : ha;
    const share = anchor === "center" ? 0.5 : Number(anchor === "right");
    // On a colour map or a box that ignores the theme, a text must ignore it too.
    const isBoxed = box && box.facecolor !== "none" && !canvas.paints.color(box.facecolor).startsWith("var");
    const onImages = texts.map((each) => isOnAnImage(each, canvas));
    const fills = onImages.map((isOnOne) => (isBoxed || isOnOne ? color : canvas.paints.color(color)));
    // Any other fixed colour was chosen for a white page, so it is given a rim of white.
    const needsRim = !box && !canvas.paints.color(color).startsWith("var");
    const words = Plot.text(texts, {
      x: at("x", ({ left, right }) => left + share * (right - left)),
      y: at("y", ({ top, bottom }) => (top + bottom) / 2),
      text: "text",
      textAnchor: ANCHORS[anchor],
      fill: unscaled(fills),
      stroke: unscaled(onImages.map((isOnOne) => (needsRim && !isOnOne ? "#ffffff" : "none"))),
      strokeWidth: 3,
      fontFamily: family === "monospace" ? family : undefined,
      fontSize: size,
      fontStyle,
      fontWeight: weight,
      lineHeight: LINE_HEIGHT,
      opacity: alpha,
      rotate: -rotation,
    });
    if (!box) return words;
    const frame = Plot.rect(texts, {
      x1: at("x", ({ left }) => left - 5),
      x2: at("x", ({ right }) => right + 5),
      y1: at("y", ({ top }) => top - 3),
      y2: at("y", ({ bottom }) => bottom + 3),
      r: box.shape === "square" ? 0 : box.shape === "round" ? 4 : 9,
      fill: canvas.paints.color(box.facecolor),
      stroke: canvas.paints.color(box.edgecolor),
      strokeWidth: box.linewidth,
      opacity: box.alpha,
    });
    return [frame, words];
  },

  arrow: (arrows, canvas) =>
    arrows.map((arrow) => {
      const { tail, style } = arrow;
      if (tail && !isInView(tail, canvas)) return null;
      const [x, y] = [along(arrow, "x", canvas), along(arrow, "y", canvas)];
      if (tail?.text) {
        // It leaves from the side of its text that is nearest to the point.
        const { left, right, top, bottom } = textBox(tail, canvas);
        x[0] = canvas.x.invert(Math.max(left - 2, Math.min(right + 2, canvas.x.apply(x[1]))));
        y[0] = canvas.y.invert(Math.max(top, Math.min(bottom, canvas.y.apply(y[1]))));
      }
      const look = { ...common(style), clip: !tail, stroke: canvas.paints.color(style.color), headAngle: 45 };
      return [style.arrowstyle.endsWith(">"), style.arrowstyle.startsWith("<")].map((hasHead, back) => {
        const ends = { x1: [x[back]], y1: [y[back]], x2: [x[1 - back]], y2: [y[1 - back]] };
        return back && !hasHead ? null : Plot.arrow([0], { ...ends, ...look, headLength: hasHead ? 8 : 0 });
      });
    }),
};

/**
 * Neighbours of one kind and style, such as a chart's bars, are drawn together.
 * @param {Mark[]} marks
 * @param {Canvas} canvas
 * @returns {Plot.Markish[]}
 */
export function plotMarks(marks, canvas) {
  /** @type {Mark[][]} */
  const runs = [];
  let last = "";
  for (const mark of marks) {
    const key = JSON.stringify([mark.kind, mark.style]);
    if (key !== last) runs.push([]);
    runs.at(-1)?.push(mark);
    last = key;
  }
  return runs.map((run) => KINDS[run[0].kind](/** @type {any} */ (run), canvas));
}
