// Most sentences hold no stated value, so no run can check them. Those that an edit may have made
// false are marked, a section at a time.

import { all, element } from "./dom.js";

const SECTION = "Written for the published code. Your changes give other results, so check the words of this section against them.";
const CAPTION = "Written for the published code: ";

/**
 * @param {Element[]} changed The cells and values whose results are not the published ones.
 * @param {Element[]} reached The cells that an edit can reach. They may have changed unseen.
 */
export function markProse(changed, reached) {
  for (const note of all(".run-written")) note.remove();
  const owners = new Set((changed.length ? [...changed, ...reached] : []).map((each) => each.closest("section")));
  const withCode = new Set(all(".run-cell").map((cell) => cell.closest("section")));
  let isBelowAChange = false;
  for (const section of all("article section:not(.run-bar)")) {
    // A section with no cell of its own, such as the takeaways, rests on those above it.
    /** @type {boolean} */
    const isMarked = owners.has(section) || (isBelowAChange && !withCode.has(section));
    isBelowAChange ||= isMarked;
    section.classList.toggle("run-unchecked", isMarked);
    if (!isMarked) continue;
    section.querySelector("h1, h2, h3, h4, h5, h6")?.after(element("p", "run-note run-written", SECTION));
    for (const caption of all("figure:not(.explorer) .caption-text", section)) {
      if (caption.closest("section") === section) caption.prepend(element("em", "run-written", CAPTION));
    }
  }
}
