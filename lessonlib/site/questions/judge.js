// Judges what numbers.js read, by the key that keys.py wrote.
(() => {
  /**
   * @typedef {[number, number]} Range
   * @typedef {{value: number, right: Range, near: Range[], others: Record<string, number>,
   *   percent: boolean, share: boolean, unit: string, size: number, precision: string}} Key
   * @typedef {{key: Key, label: string, words: string[]}} Question `words` are its exercise's.
   * @typedef {["right" | "close" | "other" | "wrong" | "unread", string]} Verdict
   */

  // A rounding that loses more than this share of the answer is a guess.
  const ROUGHEST = 0.2;
  const BEST_FIRST = ["right", "close", "other", "wrong"];
  const SIZES = new Map(
    Object.entries({ thousand: 1e3, million: 1e6, billion: 1e9, k: 1e3, m: 1e6, bn: 1e9 }),
  );
  const BYTES = new Map([
    ...Object.entries({ b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 }),
    ...Object.entries({ byte: 1, kilobyte: 1e3, megabyte: 1e6, gigabyte: 1e9 }),
  ]);
  const UNITS = ["bit", "nat", "cycle", "db", "decibel", ...BYTES.keys()];
  const FILLERS = wordsOf(`a the is of per times x token word symbol character char gram all only just
    exactly it them`);
  // An exercise may use these, but beside a number they make it another number, or a bound.
  const QUALIFIERS = wordsOf(`or not no than least most over under above below up beyond half twice
    double squared root log ln exp pi hundred dozen third quarter tenth one two three four five six
    seven eight nine ten`);

  /** @param {string} text Its words, in the singular. */
  function wordsOf(text) {
    return (text.toLowerCase().match(/[a-z]+/g) ?? []).map((word) => word.replace(/\Bs$/, ""));
  }

  /** @type {(value: number, range: Range) => boolean} */
  function within(value, [low, high]) {
    const noise = 1e-12 * Math.abs(value);
    return low - noise <= value && value <= high + noise;
  }

  /** @type {(reading: Reading, value: number, roughest: number) => boolean} */
  function isRounding(reading, value, roughest) {
    const error = Math.abs(reading.value - value);
    const allowed = Math.min(reading.step / 2, roughest * Math.abs(value));
    return within(error, [0, allowed + 1e-12 * Math.abs(value)]);
  }

  /** @type {(reading: Reading, key: Key) => Verdict} */
  function judgeReading(reading, key) {
    const { value, step, cut } = reading;
    const [low, high] = key.right;
    const starts = cut && within(key.value * Math.sign(value) - Math.abs(value), [0, step]);
    if (within(value, key.right) || (starts && step < 1.01 * (high - low))) {
      return ["right", "Right."];
    }
    const oneWholeDigit = step === 1 && Math.abs(value) < 10;
    const canBeRounded = low === high ? step > 1 : !oneWholeDigit;
    if (canBeRounded && (starts || isRounding(reading, key.value, ROUGHEST))) {
      return ["close", `Close, but rounded too far. Give it ${key.precision}.`];
    }
    for (const [name, other] of Object.entries(key.others)) {
      if (isRounding(reading, other, ROUGHEST / 4)) return ["other", `Not quite. That is ${name}.`];
    }
    if (!oneWholeDigit && key.near.some((range) => within(value, range))) {
      return ["close", "Close. Keep more digits as you work, and round only at the end."];
    }
    if (key.share && !key.percent && key.value < 1 && within(value / 100, key.right)) {
      return ["close", "If that is a percentage, add the % sign."];
    }
    return ["wrong", "Not quite. Try again, or open the solution."];
  }

  /**
   * What the typed number may need to be multiplied by, to be in the key's unit. There is none if
   * the words beside it do not belong to the question.
   * @param {Typed} typed
   * @param {Question} question
   */
  function scalesOf({ percent, before, after }, { key, label, words }) {
    const own = wordsOf(`${label} ${key.unit}`);
    const inBytes = wordsOf(key.unit).some((word) => BYTES.has(word));
    /** @param {string} word */
    const sizeOf = (word) => SIZES.get(word) ?? (inBytes ? BYTES.get(word) : undefined);
    /** @param {string} word */
    const belongs = (word) => {
      if (QUALIFIERS.includes(word)) return false;
      if (own.includes(word) || FILLERS.includes(word)) return true;
      if (word.length < 3 || UNITS.includes(word) || SIZES.has(word)) return false;
      return words.some((known) => known.slice(0, 6) === word.slice(0, 6));
    };
    const rest = [...wordsOf(before), ...wordsOf(after).filter((word) => !sizeOf(word))];
    if (!rest.every(belongs)) return [];
    if (percent) return key.unit === "per cent" ? [1] : key.share ? [0.01] : [];
    const sizes = wordsOf(after).flatMap((word) => sizeOf(word) ?? []);
    if (sizes.length) return [sizes.reduce((a, b) => a * b) / key.size];
    return [1, key.percent ? 0.01 : 1 / key.size];
  }

  /** @type {(typed: Typed, question: Question) => Verdict} */
  function judge(typed, question) {
    if (!typed.readings.length) {
      return ["unread", "Type one number, as a decimal, a fraction or a percentage."];
    }
    const { key } = question;
    const verdicts = scalesOf(typed, question).flatMap((scale) =>
      typed.readings.map(({ value, step, cut }) =>
        judgeReading({ value: value * scale, step: step * scale, cut }, key),
      ),
    );
    verdicts.sort(([a], [b]) => BEST_FIRST.indexOf(a) - BEST_FIRST.indexOf(b));
    return verdicts[0] ?? ["unread", key.unit ? `Give it in ${key.unit}.` : "Type the number alone."];
  }

  /** @type {(form: Element) => Question} */
  const questionOf = (form) => ({
    key: JSON.parse(form.getAttribute("data-key") ?? ""),
    label: form.querySelector(".answer-name")?.textContent ?? "",
    words: wordsOf(form.parentElement?.textContent ?? ""),
  });

  /** @type {(text: string, form: Element) => Verdict} */
  function verdictIn(text, form) {
    const typed = window.readNumber(text);
    const verdict = judge(typed, questionOf(form));
    const other = [...(form.parentElement?.querySelectorAll(".answer-field") ?? [])]
      .map(questionOf)
      .find((question) => judge(typed, question)[0] === "right");
    return verdict[0] === "right" || !other
      ? verdict
      : ["other", `Not quite. That belongs in the box “${other.label}”.`];
  }

  for (const form of document.forms) {
    const input = form.querySelector("input");
    const feedback = form.querySelector(".feedback");
    if (!form.matches(".answer-field") || !input || !feedback) continue;
    /** @param {string[]} verdict */
    const report = ([kind = "", message = ""]) => {
      feedback.setAttribute("data-verdict", kind);
      feedback.textContent = message;
    };
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      report(verdictIn(input.value, form));
    });
    input.addEventListener("input", () => report([]));
    form.hidden = false;
  }
})();
