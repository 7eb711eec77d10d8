// Reads a number as people type it. A classic script: a page opened from a file cannot load modules.
window.readNumber = (() => {
  const DECIMAL = /^(?=\.?\d)\d*(?:\.(\d*))?(?:e([-+]?\d{1,3}))?$/;
  const THOUSANDS = /^[1-9]\d{0,2}([,_ '’])\d{3}(\1\d{3})*([.,]\d*)?$/;
  const NUMBER_WORDS = `zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty`.split(/\s+/);
  // Words, the number, an ellipsis, a percent sign, words.
  const PARTS = /^((?:[a-z][a-z'’]*[\s:]+)*)(.*?)\s*(\.\.\.)?\s*(%?)[\s-]*([a-z][a-z\s/-]*)?$/;
  const WRAPPED = /^(?:(?:np\.)?(?:array|float\d*|int\d*))?(?:\(([^()]*)\)|\[(.*)\])$/;

  /**
   * The text in plain characters, without what people put round a number: "p ≈ [0.5] ± 0.1."
   * @param {string} typed
   */
  function tidy(typed) {
    let text = typed
      .replace(/⁻?[⁰¹²³⁴-⁹]+/, "^$&")
      .replace(/(?<=\d)[¼-¾⅐-⅞]/, " $&") // 1½ must not become 11/2
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[−–]/g, "-")
      .replace("⁄", "/")
      .replace(/^[^<>!≤≥≠]*[=≈~]|^\s*(about|roughly|approx\w*\.?)/, "")
      .replace(/(?<!\.)\.\s*$/, "")
      .replace(/\s*per\s?cent/, "%")
      .replace(/(±|\+\/-)\s*[\d.,]+(e-?\d+)?\s*%?/, "")
      .replace(/\b(minus|negative)\b/, "-")
      .replace(/(?:np\.|math\.)?sqrt/g, "√")
      .replace(/\s+/g, " ")
      .trim();
    while (WRAPPED.test(text)) text = text.replace(WRAPPED, "$1$2").trim();
    if (/\d/.test(text)) return text;
    return text.replace(RegExp(`\\b(${NUMBER_WORDS.join("|")})\\b`), (word) =>
      String(NUMBER_WORDS.indexOf(word)),
    );
  }

  /**
   * A comma may be a decimal point or may group thousands, so 1,585 has two readings.
   * @param {string} text
   * @returns {Reading[]}
   */
  function decimals(text) {
    const plain = text
      .replace(/^(?=10 ?(\^|\*\*))/, "1*")
      .replace(/ ?[×x*·] ?10 ?(?:\^|\*\*) ?\(?([-+]?\d+)\)?$/, "e$1");
    const spellings = [plain.replace(",", ".")];
    const [, separator] = THOUSANDS.exec(plain) ?? [];
    if (separator) spellings.push(plain.replaceAll(separator, "").replace(",", "."));
    return spellings.flatMap((spelling) => {
      const [found, places = "", exponent = "0"] = DECIMAL.exec(spelling) ?? [];
      const step = 10 ** (Number(exponent) - places.length);
      return found ? [{ value: Number(spelling), step }] : [];
    });
  }

  /** @type {(left: Reading[], right: Reading[], of: (a: number, b: number) => number) => Reading[]} */
  const combined = (left, right, of) =>
    left.flatMap((a) => right.map((b) => ({ value: of(a.value, b.value), step: 0 })));

  /**
   * @param {string} text A decimal, or a square root or a power, alone or times a decimal: 2√2, 2^20.
   * @returns {Reading[]}
   */
  function factors(text) {
    const bare = text.trim().replace(/^\((.*)\)$/, "$1");
    const [found, times, under = ""] = /^(.*?) ?[×*·]? ?√ ?(.*)$/.exec(bare) ?? [];
    if (found) return combined(decimals(times || "1"), factors(under), (a, b) => a * Math.sqrt(b));
    const [, scale = "1", base = "", power] =
      /^(?:([\d.,]+) ?[×x*·] ?)?([\d.,]+) ?(?:\^|\*\*) ?\(?([-+]?[\d.]+)\)?$/.exec(bare) ?? [];
    if (decimals(bare).length) return decimals(bare);
    return combined(decimals(scale), decimals(base), (a, b) => a * b ** Number(power));
  }

  /**
   * @param {string} text A factor, one over another, or a mixed number: 1 3/4.
   * @returns {Reading[]}
   */
  function unsigned(text) {
    const [whole = 0, top = 0, bottom = 0] =
      /^(\d+) (\d+) ?\/ ?(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
    if (top < bottom) return [{ value: whole + top / bottom, step: 0 }];
    const [tops = [], bottoms, ...more] = text.split("/").map(factors);
    if (more.length) return [];
    return bottoms ? combined(tops, bottoms, (a, b) => a / b) : tops;
  }

  /**
   * Digits before an ellipsis were cut short, or else their end repeats: 0.1666… is a sixth.
   * @param {string} text
   * @returns {Reading[]}
   */
  function unfinished(text) {
    const [, repeat] = /[.,]\d*?(\d+?)\1$/.exec(text) ?? [];
    const cut = decimals(text).map((reading) => ({ ...reading, cut: true }));
    return repeat ? [...cut, ...decimals(text + repeat.repeat(16))] : cut;
  }

  return (typed) => {
    const [, before = "", number = "", ellipsis, percent, after = ""] =
      PARTS.exec(tidy(typed)) ?? [];
    const digits = number.replace(/^[-+] ?/, "");
    const sign = number.startsWith("-") ? -1 : 1;
    const readings = (ellipsis ? unfinished(digits) : unsigned(digits))
      .filter(({ value }) => Number.isFinite(value))
      .map((reading) => ({ ...reading, value: sign * reading.value }));
    return { readings, percent: Boolean(percent), before, after };
  };
})();
