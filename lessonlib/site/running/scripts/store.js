// What the reader's browser keeps. docs/contributing/running.md describes the format.
//
// Each thing is an item of its own. Tabs have no lock on the storage, so one that wrote back more
// than it had changed could undo what another had just saved.

const VERSION = 3;

/**
 * A cell is known by its published code, and by its place among the cells with just that code.
 * @typedef {{published: string, copy: number, copies: number}} CellKey
 * @typedef {{source: string | null, passed: boolean, passing: string | null}} TaskState
 * @typedef {[kind: "edit" | "task" | "spare", owner: string, ...rest: any[]]} Name
 * @typedef {[Name, string | true]} Item
 */

/** The types of an item's name and value, one after the other. */
const SHAPES = /^(edit string string number number string|task string string (string|boolean)|spare string string boolean)$/;

/** @param {any} item */
function isItem(item) {
  if (!Array.isArray(item?.[0])) return false;
  const [[kind, ...rest], value] = item;
  const fits = kind !== "task" || (value === true ? ["passed"] : ["source", "passing"]).includes(rest[1]);
  return fits && SHAPES.test([kind, ...[...rest, value].map((part) => typeof part)].join(" "));
}

/**
 * The items in a file of saved work, or in the one item of versions 1 and 2.
 * @param {string} text
 * @returns {Item[]} It throws if the text is damaged, or of a later version.
 */
export function itemsIn(text) {
  const { version, items, edits, tasks } = JSON.parse(text);
  if (version > VERSION) throw new RangeError();
  const earlier = () => [
    ...Object.entries(edits).flatMap(([page, its]) =>
      its.map((/** @type {any} */ edit) => [["edit", page, edit.published, edit.copy, edit.copies], edit.source]),
    ),
    ...Object.entries(tasks).flatMap(([label, task]) =>
      Object.entries(task).flatMap(([field, value]) => (value || value === "" ? [[["task", label, field], value]] : [])),
    ),
  ];
  const found = version === VERSION ? items : [1, 2].includes(version) && earlier();
  if (!found.every(isItem)) throw new TypeError();
  return found;
}

export class Store {
  /** @type {Map<string, string | null>} What the browser refused to keep. This tab still has it. */
  #refused = new Map();
  /** Whether the browser holds work that this version cannot read. It is left as it is. */
  hasUnread = false;

  /**
   * @param {URL} root The site's address. Courses that share a host are kept apart by its path.
   * @param {string} page
   */
  constructor(root, page) {
    const whole = `lessonlib:${root.pathname}`;
    this.prefix = `${whole} ${VERSION} `;
    this.page = page;
    try {
      const earlier = localStorage.getItem(whole);
      if (earlier !== null) this.merge(itemsIn(earlier));
      if (!this.#refused.size) localStorage.removeItem(whole);
    } catch (error) {
      this.hasUnread = !(error instanceof DOMException);
    }
  }

  /** Why some work is not being kept, or nothing. */
  get problem() {
    return this.#refused.size ? "Your work is not being saved: this browser's storage is full or turned off. Save it to a file." : "";
  }

  /** @returns {Map<string, Item>} By each one's name, as JSON. */
  #read() {
    /** @type {Map<string, Item>} */
    const items = new Map();
    let stored = {};
    try {
      stored = { ...localStorage };
    } catch {
      // It is turned off, which the first change will report.
    }
    for (const [key, text] of new Map([...Object.entries(stored), ...this.#refused])) {
      if (!key.startsWith(this.prefix) || text === null) continue;
      const name = key.slice(this.prefix.length);
      try {
        items.set(name, itemsIn(`{"version": ${VERSION}, "items": [[${name}, ${text}]]}`)[0]);
      } catch {
        this.hasUnread = true;
      }
    }
    return items;
  }

  /**
   * @param {Name} name
   * @param {string | boolean | null} value Null removes the item.
   */
  set(name, value) {
    const [key, text] = [this.prefix + JSON.stringify(name), value === null ? null : JSON.stringify(value)];
    try {
      if (text === null) localStorage.removeItem(key);
      else localStorage.setItem(key, text);
      this.#refused.delete(key);
    } catch {
      this.#refused.set(key, text);
    }
  }

  items() {
    return [...this.#read().values()];
  }

  /** All the work, as the text of a file. */
  toFile() {
    return `{"version": ${VERSION}, "items": [\n${this.items().map((item) => JSON.stringify(item)).join(",\n")}\n]}\n`;
  }

  /**
   * Adds these items. Where there is other code already, the new code is kept as a spare.
   * @param {Item[]} items
   * @returns {number} How many spares that made.
   */
  merge(items) {
    const known = this.#read();
    const spares = new Set();
    for (const [name, value] of items) {
      const own = known.get(JSON.stringify(name));
      if (!own) {
        this.set(name, value);
        known.set(JSON.stringify(name), [name, value]);
      } else if (own[1] !== value) {
        this.set(["spare", name[1], value], true);
        spares.add(`${name[1]} ${value}`);
      }
    }
    return spares.size;
  }

  /**
   * @param {CellKey} cell
   * @returns {Name}
   */
  nameOf({ published, copy, copies }) {
    return ["edit", this.page, published, copy, copies];
  }

  /**
   * @param {CellKey} cell
   * @param {string} source The published code removes the edit.
   */
  saveEdit(cell, source) {
    this.set(this.nameOf(cell), source === cell.published ? null : source);
  }

  /**
   * @param {string} label
   * @param {Item[]} items
   * @returns {TaskState}
   */
  task(label, items = this.items()) {
    const own = items.filter(([[kind, owner]]) => kind === "task" && owner === label);
    return { source: null, passed: false, passing: null, ...Object.fromEntries(own.map(([name, value]) => [name[2], value])) };
  }

  /**
   * @param {string} label
   * @param {Partial<TaskState>} changes
   */
  saveTask(label, changes) {
    for (const [field, value] of Object.entries(changes)) this.set(["task", label, field], value);
  }
}
