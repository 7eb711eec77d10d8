// What the build, the page, the worker and its Python tell each other.

export interface Download {
  name: string;
  size: number;
}

/** manifest.json, written by publishing.py. Names are relative to its folder. */
export interface Manifest {
  worker: string;
  pyodide: string;
  numpy: string;
  kernel: string;
  archives: string[];
  downloads: Download[];
}

/** A file that Python can open, written by offers.py. Its pieces are in the folder `offered`. */
export interface Offer {
  title: string;
  size: number;
  pieces: string[];
}

/** pages/NAME.json, written by plans.py. Only Python reads the rest of it. */
export interface Plan {
  edition: string;
  steps: { source?: string; sources?: string[] }[];
  claims: { step: number }[];
  files: Record<string, Offer>;
}

export interface Value {
  claim: number;
  /**
   * refuted: it is a bound or a comparison, and no longer holds.
   * built: it rests on a heavy cell, and no edit reaches it, so it was not evaluated.
   * outdated: it rests on a heavy cell that has yet to run with the reader's edits.
   * missing: it needs a cell that has not run.
   */
  state: "agrees" | "changed" | "refuted" | "built" | "outdated" | "missing" | "failed";
  /** The new value, or why it failed. */
  text?: string;
  /** The step of the cell that it waits for. */
  cause?: number;
}

/** What a heavy cell started from and left. The page only holds it, and hands it back. */
export type Results = object;

export interface Outcome {
  /**
   * skipped: it needs a name from the cell at `cause`, which has not run.
   * built, recalled: a heavy cell's results were taken from the build, or from the reader's last run.
   */
  status: "done" | "failed" | "skipped" | "built" | "recalled";
  /** Whether anything that the reader did can reach this cell. */
  affected: boolean;
  /** Unless it was skipped: a heavy cell, perhaps this one, whose results are out of date. */
  cause: number | null;
  traceback: string;
  /** The published assertions that no longer hold. */
  doubts: string[];
  figures: import("../../figures/scripts/records.js").Recorded[];
  /** Whether a cell printed what the page expects; null if it expects nothing. */
  agrees: boolean | null;
  values: Value[];
  /** Of a heavy cell that ran: its results, and the files of its models in base 64, by name. */
  results?: Results;
  models?: Record<string, string>;
}

export interface Verdict {
  passed: boolean;
  message: string;
}

export interface Training {
  /** How many runs of training the cell has begun. */
  run: number;
  done: number;
  steps: number;
  /** New points of the curve: a step, and the mean loss in nats since the point before. */
  points: [number, number][];
}

export interface Requests {
  load(input: { folder: string; manifest: Manifest; plan: Plan; cache: RequestCache }): Promise<void>;
  /** Returns the step to go on from: at most the focus, and the number of steps already shown. */
  rewind(input: { edits: Record<number, string>; focus: number; shown: number }): number;
  step(input: { index: number; asked: boolean; own?: Results }): Outcome;
  explorer(input: { folder: string; options: object; follows: boolean }): {
    affected: boolean;
    recording?: object;
  };
  check(input: { source: string; checks: string }): Verdict;
  call(input: { module: string; name: string; options: object }): { value?: any; error?: string };
}

/** What the worker says while a request is under way. */
export type News = { output: string } | { training: Training };

export type Reply =
  | News
  | { progress: number; title?: string }
  | { result: unknown }
  | { failure: string };
