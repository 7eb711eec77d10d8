// What the stand-in for matplotlib records. Lengths are in points; a number that is not finite is null.

export type Numbers = (number | null)[];

export interface Axis {
  label: string;
  scale: { name: "linear" | "log" | "symlog"; base: number; linthresh: number };
  limits: [number, number];
  ticks: number[];
  labels: string[];
  size: number;
  rotation: number;
  /** Which side of each label stands at its tick, on the x axis. */
  ha: string;
  grid: boolean;
  /** Whether it has tick marks, and whether it has their labels. */
  marked: boolean;
  numbered: boolean;
  visible: boolean;
}

export interface Shading {
  cmap: string;
  limits: [number, number];
}

interface Shape {
  /** The artist's properties, under matplotlib's names. */
  style: Record<string, any>;
  x: Numbers;
  y: Numbers;
  /** The axis, if any, along which the numbers are shares of the frame. */
  across?: string;
}

export interface Marks {
  line: Shape;
  /** Two opposite corners. */
  rect: Shape;
  area: Shape & { base: Numbers };
  points: Shape & { sizes: Numbers; colors?: string[]; values?: Numbers; shading?: Shading };
  /** The edges of the cells, and their values row by row. */
  mesh: Shape & { values: Numbers; shading: Shading };
  image: Marks["mesh"];
  text: Shape & { text: string; offset: [number, number]; about: Numbers | null };
  arrow: Shape & { tail: Marks["text"] | null };
}

export type Mark = { [Kind in keyof Marks]: Marks[Kind] & { kind: Kind } }[keyof Marks];

export interface Legend {
  title: string;
  entries: { label: string; mark: Mark }[];
}

export interface Panel {
  place: [row: number, column: number];
  titles: { left: string; center: string; right: string };
  x: Axis;
  y: Axis;
  aspect: number | null;
  /** It has no axes at all. */
  bare: boolean;
  framed: boolean;
  marks: Mark[];
  legend: Legend | null;
}

export interface Colorbar {
  rows: [first: number, last: number];
  column: number;
  shading: Shading;
  axis: Axis;
}

export interface Figure {
  title: string;
  xlabel: string;
  ylabel: string;
  widths: number[];
  heights: number[];
  panels: Panel[];
  legend: Legend | null;
  colorbars: Colorbar[];
  /** The colours that follow the theme, by name. */
  palette: Record<string, string>;
  /** How the cell's figures differ from matplotlib's. */
  remarks: string[];
}

/** A cell gives its figures, or one list of the calls that cannot be drawn. */
export type Recorded = Figure | { refused: string[] };
