// The tasks that the reader has passed, beside each lesson in the sidebar.

import { all, element } from "./dom.js";

/**
 * @param {Record<string, string[]>} lessons The labels of each page's tasks, by its address.
 * @param {URL} root
 * @param {import("./store.js").Store} store
 */
export function showProgress(lessons, root, store) {
  const items = store.items();
  for (const old of all(".run-progress")) old.remove();
  for (const [address, labels] of Object.entries(lessons)) {
    const passed = labels.filter((label) => store.task(label, items).passed).length;
    if (!passed) continue;
    const { pathname } = new URL(address, root);
    const entry = all(".sidebar-tree a").find(
      (anchor) => /** @type {HTMLAnchorElement} */ (anchor).pathname === pathname,
    );
    const tick = passed === labels.length ? "✓ " : "";
    entry?.append(element("span", "run-progress", ` ${tick}${passed} of ${labels.length} tasks`));
  }
}
