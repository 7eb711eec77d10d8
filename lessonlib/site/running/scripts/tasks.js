// A task's editor, and the verdict under it, which is only ever about the code that is there.

import { button, element, textBox } from "./dom.js";
import { Editor } from "./editor.js";

/** @import { Task } from "./page.js" */
/** @import { Session } from "./session.js" */

/**
 * @param {Session} session
 * @param {Task} task
 */
export function openTask(session, task) {
  const { page, python, bar } = session;
  const { store } = page;
  const { label } = task;
  const result = element("div", "run-result");
  result.setAttribute("role", "status");
  task.tools.after(result);

  const restore = button("Back to the answer that passed", () => {
    editor.write(store.task(label).passing ?? task.source);
    editor.view.focus();
  });

  function showStanding() {
    restore.hidden = [null, task.source].includes(store.task(label).passing);
    page.showTasks();
  }

  function check() {
    const { source } = task;
    const printed = textBox();
    /** @param {Node[]} content */
    const show = (...content) => {
      if (task.source === source) result.replaceChildren(printed, ...content);
      showStanding();
    };
    session.start(task, {
      key: JSON.stringify([label, source]),
      async work(_, wanted) {
        printed.textContent = "";
        show();
        bar.advance(null);
        const input = { source, checks: task.box.dataset.checks ?? "" };
        const { passed, message } = await python.ask("check", input, (news) => {
          if ("output" in news) printed.append(news.output);
        });
        if (!wanted()) return [];
        if (passed) store.saveTask(label, { passed, passing: source });
        else if (store.task(label).passing === source) store.saveTask(label, { passing: null });
        show(element("p", passed ? "run-passed" : "run-failed", passed ? "✓ Passed" : "✗ Not yet"), textBox(message));
        if (task.source !== source) return ["The answer was changed while it was being checked."];
        return [passed ? "The task is passed." : "The task is not passed yet."];
      },
      cutShort() {
        show(element("p", "run-note", "The check was stopped before it finished."));
        return "";
      },
    });
  }

  const editor = new Editor(task, {
    name: `Your answer to task ${page.tasks.indexOf(task) + 1}`,
    buttons: [button("Check", check, "run-main"), button("Reset task", () => editor.write(task.published)), restore],
    onChange() {
      if (task.source !== task.saved) {
        store.saveTask(label, { source: task.source === task.published ? null : task.source });
        task.saved = task.source;
      }
      result.replaceChildren();
      showStanding();
    },
  });
  showStanding();
}
