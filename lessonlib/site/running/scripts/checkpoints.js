// Copies of the interpreter's whole memory, taken between steps.
//
// Putting one back undoes everything that later code did, to names, arrays, random generators and
// imported modules alike. That is why a run can skip the steps above an edit, and why no run can
// see an earlier one. It is sound while JavaScript holds no Python object made after the first
// copy, and no compiled module is loaded after it.

const MEMORY_LIMIT = 300e6;

/** @typedef {{step: number, memory: Uint8Array, saves: number}} Checkpoint */

export class Checkpoints {
  #spare = new Uint8Array();
  /** @type {ArrayBufferLike[]} Those of the checkpoints that the latest run dropped, to be filled again. */
  #dropped = [];

  /** @param {{HEAPU8: Uint8Array, _sbrk(bytes: number): number}} emscripten */
  constructor(emscripten) {
    this.emscripten = emscripten;
    this.fresh = this.copy();
    /** @type {Checkpoint[]} In the order of their steps. */
    this.kept = [];
  }

  #used() {
    return this.emscripten._sbrk(0) >>> 0;
  }

  copy() {
    const [used, old] = [this.#used(), this.#dropped.shift()];
    const memory = new Uint8Array(old && old.byteLength >= used ? old : new ArrayBuffer(Math.ceil(1.1 * used)), 0, used);
    memory.set(this.emscripten.HEAPU8.subarray(0, used));
    return memory;
  }

  /** @param {Uint8Array} memory */
  restore(memory) {
    this.emscripten.HEAPU8.fill(0, memory.length, this.#used()).set(memory);
  }

  /**
   * @template Result
   * @param {() => Result} work Whatever it changes in Python is put back.
   */
  undoing(work) {
    const used = this.#used();
    // Filling memory that is already there is several times as fast as taking more.
    if (this.#spare.length < used) this.#spare = new Uint8Array(this.emscripten.HEAPU8.length);
    this.#spare.set(this.emscripten.HEAPU8.subarray(0, used));
    const result = work();
    this.restore(this.#spare.subarray(0, used));
    return result;
  }

  /**
   * @param {number} step The step that is about to run.
   * @param {number} saves The milliseconds of work since the last checkpoint.
   */
  keep(step, saves) {
    if (this.#used() > MEMORY_LIMIT) return;
    const size = () => this.kept.reduce((sum, { memory }) => sum + memory.length, this.#used());
    while (size() > MEMORY_LIMIT) {
      const cheapest = this.kept.reduce((one, other) => (other.saves < one.saves ? other : one));
      const place = this.kept.indexOf(cheapest);
      this.kept.splice(place, 1);
      if (place < this.kept.length) this.kept[place].saves += cheapest.saves;
      else saves += cheapest.saves;
    }
    this.kept.push({ step, memory: this.copy(), saves });
  }

  /**
   * Goes back to the last checkpoint that a change to this step leaves true, and returns its step.
   * @param {number} step
   */
  rewind(step) {
    this.#dropped = this.kept.filter((checkpoint) => checkpoint.step > step).map(({ memory }) => memory.buffer);
    this.kept = this.kept.filter((checkpoint) => checkpoint.step <= step);
    const last = this.kept.at(-1);
    this.restore(last?.memory ?? this.fresh);
    return last?.step ?? 0;
  }
}
