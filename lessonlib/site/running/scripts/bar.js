// The bar at the foot of the window: what Python is doing, what came of it, and the page's buttons.

import { button, element, link } from "./dom.js";

/** How long the bar stays, in milliseconds, when it has nothing to offer. */
const LINGER = 8000;

export class Bar {
  /** @type {number | undefined} */
  #closing;

  /**
   * @param {URL} folder
   * @param {Record<"stop" | "retry" | "reset" | "undo" | "catchUp" | "closed", () => void>} actions
   */
  constructor(folder, { stop, retry, reset, undo, catchUp, closed }) {
    this.status = element("p", "run-status");
    this.status.setAttribute("role", "status");
    this.status.tabIndex = 0; // on a phone it scrolls
    this.progress = element("progress");
    this.progress.setAttribute("aria-label", "Progress");
    // Disabling it outright would take the focus from a reader who has just pressed it.
    this.stop = button("Stop", () => this.stop.ariaDisabled === "true" || stop());
    this.retry = button("Try again", retry);
    this.compare = button("Show published values", () => {
      this.#showPublished(this.compare.ariaPressed !== "true");
    });
    this.catchUp = button("", catchUp);
    this.undo = button("Undo the reset", undo);
    this.closer = button("Close", () => {
      this.close();
      closed();
    });
    const others = [this.catchUp, this.compare, button("Reset page", reset), this.undo, this.closer];
    const buttons = [this.stop, this.retry, ...others];
    const licences = link("Licences", new URL("licences.txt", folder).href);
    const tools = element("div", "run-tools", ...buttons, licences);
    this.box = element("section", "run-bar", this.progress, this.status, tools);
    this.box.setAttribute("aria-label", "Python in this page");
    this.offer({ slowCells: "", undo: false });
    // The page leaves room for the bar, so that it covers neither the last lines nor the focus.
    new ResizeObserver(() => {
      document.documentElement.style.setProperty("--run-bar", `${this.box.offsetHeight}px`);
    }).observe(this.box);
    addEventListener("resize", () => this.#align());
  }

  /** Under the text, between the sidebars. */
  #align() {
    const { left = 0, width = 0 } = this.box.closest("article")?.getBoundingClientRect() ?? {};
    Object.assign(this.box.style, { left: `${left}px`, width: `${width}px` });
  }

  /** @param {boolean} shown */
  #showPublished(shown) {
    this.compare.ariaPressed = String(shown);
    document.body.classList.toggle("run-comparing", shown);
  }

  /**
   * Comes next after this cell or task for the keyboard, wherever it is drawn.
   * @param {HTMLElement} box
   */
  follow(box) {
    let anchor = box;
    for (let fold; (fold = anchor.parentElement?.closest("details")); ) anchor = fold;
    if (anchor.nextSibling !== this.box) anchor.after(this.box);
    this.#align();
  }

  /**
   * @param {"loading" | "running" | "idle" | "broken"} state
   * @param {(Node | string)[]} content
   */
  show(state, ...content) {
    const busy = state === "loading" || state === "running";
    clearTimeout(this.#closing);
    this.box.hidden = false;
    this.box.dataset.state = state;
    if (this.status.textContent !== content.join("")) this.status.replaceChildren(...content);
    this.progress.hidden = !busy;
    this.stop.ariaDisabled = String(!busy);
    if (busy && [this.retry, this.catchUp].some((each) => each === document.activeElement)) this.stop.focus();
    this.retry.hidden = state !== "broken";
    this.closer.hidden = busy;
    if (busy) this.catchUp.hidden = true;
  }

  /** @param {number | null} share Null where it is not known. */
  advance(share) {
    if (share === null) this.progress.removeAttribute("value");
    else this.progress.value = share;
  }

  /**
   * @param {object} offers
   * @param {string} offers.slowCells The name of the button that runs those that are out of date.
   * @param {boolean} offers.undo
   */
  offer({ slowCells, undo }) {
    this.catchUp.textContent = slowCells;
    this.catchUp.hidden = !slowCells;
    if (!undo && this.undo === document.activeElement) this.closer.focus();
    this.undo.hidden = !undo;
    this.compare.hidden = !document.querySelector(".run-was");
    if (this.compare.hidden) this.#showPublished(false);
  }

  close() {
    this.#showPublished(false);
    this.box.hidden = true;
  }

  /** It waits for as long as the reader is in it. */
  closeSoon() {
    const closeOrWait = () => (this.box.matches(":hover, :focus-within") ? this.closeSoon() : this.close());
    this.#closing = setTimeout(closeOrWait, LINGER);
  }
}
