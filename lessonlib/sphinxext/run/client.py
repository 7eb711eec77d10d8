"""Stands in for myst-nb's execution client: turns the parser's progress into steps."""

import math
import re
import time
from typing import Any

from docutils import nodes
from nbformat import NotebookNode, from_dict

from lessonlib.sphinxext.private import (
    EvalNameError,
    NotebookClientBase,
    extract_glue_data_cell,
    status_stream,
)
from lessonlib.sphinxext.read.files import tags_of
from lessonlib.sphinxext.read.markup import read_math
from lessonlib.sphinxext.read.page import Failure, Page
from lessonlib.sphinxext.run.kernel import Kernel, Settings, listed_fact
from lessonlib.sphinxext.run.progress import Progress
from lessonlib.sphinxext.run.replay import Run
from lessonlib.sphinxext.run.store import Shelf
from lessonlib.sphinxext.run.surroundings import environment, fingerprint
from lessonlib.stated import Answer, Cell, Display, Expressions, Result, Step
from lessonlib.stated.outputs import stderr_of

_OUT_OF_SIGHT = {"remove-output", "remove-cell", "hide-output", "hide-cell"}
DEPENDS_ON = "stated_depends_on"


class CheckingClient(NotebookClientBase):  # type: ignore[misc]
    def __init__(self, page: Page, document: nodes.document, *client: Any) -> None:
        super().__init__(*client)
        self._page, self._document = page, document
        self._cells = {
            index: Cell(cell.source, tuple(tags_of(cell)))
            for index, cell in enumerate(self.notebook.cells)
            if cell.cell_type == "code" and cell.source.strip()
        }
        self._settled, self._finished = 0, False
        self._skipped_line: int | None = None
        self._glued: set[str] = set()
        self._pasted: dict[str, NotebookNode] = {}

    def start_client(self) -> None:
        env, config = self._document.settings.env, self.nb_config
        own = self.notebook.metadata.get("execution", {})
        self._listed = self._read_list()
        settings = Settings(
            None if config.execution_in_temp else self.path.parent,
            own.get("timeout", config.execution_timeout),
            own.get("allow_errors", config.execution_allow_errors),
            self._page.is_checked(env),
            None if self._listed is None else tuple(self._listed),
        )

        def start_kernel() -> Kernel:
            self.logger.info("Starting a kernel")
            return Kernel(settings)

        # Forced, a page still runs only once in a build, though it may be read twice.
        build = vars(env)["stated_build"] if config.execution_mode == "force" else None
        key = fingerprint(environment(), self.path, settings, [*self._cells.values()], build)
        to_run = (index for index, cell in self._cells.items() if "skip-execution" not in cell.tags)
        self._lines = [self._fence_line(index) for index in to_run]
        progress = Progress(status_stream(env), str(env.doc2path(env.docname, False)), self._lines)
        self._run = Run(Shelf(env, env.docname), key, start_kernel, progress)
        self._page.record = self._run.record
        self.notebook.metadata.update(from_dict(self._run.record.metadata))
        for cell in self.notebook.cells:
            if cell.cell_type == "code":
                cell.outputs, cell.execution_count = [], None  # an .ipynb file brings old ones
        for result in self._run.stored.results if self._run.stored else ():
            self._pasted.update(extract_glue_data_cell(from_dict({"outputs": result.outputs})))
        self._move_past(-1)

    @property
    def glue_data(self) -> dict[str, NotebookNode]:
        """A value may be pasted above the cell that glues it, so a first run must read twice."""
        if self._run.stored or self._finished:
            return self._pasted
        return _Foreseen(self._pasted, self._page)

    def code_cell_outputs(self, cell_index: int) -> tuple[int | None, list[NotebookNode]]:
        self._settle()
        self._move_past(cell_index)
        cell, step = self.notebook.cells[cell_index], self._cells[cell_index]
        line, events = self._fence_line(cell_index), self._document.settings.env.events
        if "skip-execution" in step.tags:
            self._skipped_line = line
        elif not self._page.halted:
            events.emit("stated-cell-starting", step, line)
            self._run_cell(cell_index, cell)
            if not self._page.halted:
                at = self._page.cell_steps[cell_index]
                events.emit(
                    "stated-cell-finished", step, line, at, self._run.record.results[at].seconds
                )
        return cell.execution_count, cell.outputs

    def eval_variable(self, name: str) -> list[NotebookNode]:
        """Serve myst-nb's own `eval` role."""
        if not re.match(self.nb_config.eval_name_regex, name):
            raise EvalNameError(name)
        line = int(self._page.stretch[0])
        result = self._take(Display(name), line, f"{{eval}}`{name}`, below this line,")
        if result is None:
            raise NotImplementedError
        return [from_dict(output) for output in result.outputs]

    def value_of(self, expression: str, line: int) -> Any:
        """An expression's value at this point of the page, or None after reporting why not."""
        [answer] = self._evaluate([expression], line) or [Answer()]
        if "error" in answer:
            self._page.fail(line, f"<{expression}> raised {answer['error']}")
        return answer.get("value")

    def finalise_client(self) -> None:
        self._settle()
        self._finished = True
        self.notebook.metadata.update(from_dict(self._run.finish(self._listed is not None)))
        self._page.inputs, self._page.wrote_unseen = self._run.inputs, self._run.wrote_unseen
        self._page.read_again |= self._run.overtaken
        if opened := self._run.record.opened:
            reason, cell = opened
            self._page.opened = Failure(self._page.path, [1, *self._lines][: cell + 1][-1], reason)
        for fact, entry in (self._listed or {}).items():
            # A mistyped name would leave the page closed, and its real input unwatched.
            if fact.startswith("listed:") and self._run.inputs.get(fact, "") is None:
                self._page.fail(1, f"{DEPENDS_ON} lists {entry}, which matches no file")

    def close_client(self, *exception: object) -> None:
        self._run.close()
        self.exec_metadata = {
            "mtime": time.time(),
            "runtime": self._run.record.seconds,
            "method": self.nb_config.execution_mode,
            "succeeded": not self._page.halted,
            "error": None,
            "traceback": None,
        }

    def _read_list(self) -> dict[str, str] | None:
        """The facts that the author lists, each with its entry."""
        if DEPENDS_ON not in self.notebook.metadata:
            return None
        entries = self.notebook.metadata[DEPENDS_ON]
        if isinstance(entries, list) and all(isinstance(entry, str) and entry for entry in entries):
            return {listed_fact(entry, self.path.parent): entry for entry in entries}
        self._page.fail(1, f"{DEPENDS_ON} must be a list of paths, as in [results.db, runs/*.csv]")
        return None

    def _move_past(self, index: int) -> None:
        below = (self._fence_line(later) for later in self._cells if later > index)
        self._page.stretch = (self._fence_line(index) if index >= 0 else 0, next(below, math.inf))
        self._page.cell_above = -1

    def _run_cell(self, index: int, cell: NotebookNode) -> None:
        page, step, line = self._page, self._cells[index], self._fence_line(index)
        if (result := self._take(step, self._code_line(index), "the cell")) is None:
            return
        page.cell_above = page.cell_steps[index] = len(self._run.record.steps) - 1
        cell.outputs, cell.execution_count = from_dict(result.outputs), len(page.cell_steps)
        for key, output in extract_glue_data_cell(cell):
            if key in self._glued:
                self.logger.warning(f"glue key {key!r} duplicate", subtype="glue", line=line)
            self._glued.add(key)
            self._pasted[key] = output
        if not page.is_checked(self._document.settings.env):
            return
        if "raises-exception" in step.tags and not any("ename" in out for out in result.outputs):
            page.fail(line, "the cell is tagged raises-exception, but raised nothing")
        removed = self._option("remove_code_outputs", cell.metadata)
        if not removed and not _OUT_OF_SIGHT & {*step.tags}:
            page.open_cells[page.cell_above] = line
        excused = removed or {"remove-stderr", "remove-output", "remove-cell"} & {*step.tags}
        if not excused and (stderr := self._stderr(result, cell.metadata)):
            page.fail(
                line, f"the cell wrote to stderr:\n{stderr}\nMend it, or tag it remove-stderr."
            )
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]

    def _settle(self) -> None:
        """Evaluate the values that have been stated since the last cell."""
        page = self._page
        read_math(self._document, page)
        new, self._settled = page.statements[self._settled :], len(page.statements)
        if self._skipped_line is not None:
            for statement in new:
                statement.refusal = f"the cell at line {self._skipped_line} is never executed"
        elif new:
            sources = [statement.expression for statement in new]
            if self._evaluate(sources, new[0].place.line):
                for at, statement in enumerate(new):
                    statement.step = len(self._run.record.steps) - 1
                    statement.repeat = sources[:at].count(statement.expression)

    def _evaluate(self, expressions: list[str], line: int) -> list[Answer]:
        subject = "an expression between here and the next cell"
        if (result := self._take(Expressions(tuple(expressions)), line, subject)) is None:
            return []
        if stderr := self._stderr(result, {}):
            self._page.fail(line, f"{subject} wrote to stderr:\n{stderr}")
        return result.answers

    def _take(self, step: Step, line: int, subject: str) -> Result | None:
        """The step's result, or None if the page has halted at it or before."""
        if self._page.halted:
            return None
        result = self._run.take(step)
        if not result.fault:
            return result
        line += result.fault_line - 1 if isinstance(step, Cell) else 0
        rest = "Nothing below this on the page was run or checked."
        self._page.fail(line, f"{subject} {result.fault}\n{rest}")
        self._page.halted = True
        return None

    def _stderr(self, result: Result, metadata: dict[str, Any]) -> str:
        is_removed = self._option("output_stderr", metadata).startswith("remove")
        return "" if is_removed else stderr_of(result.outputs)

    def _option(self, name: str, metadata: dict[str, Any]) -> Any:
        return self.nb_config.get_cell_level_config(name, metadata, lambda *_: None)

    def _fence_line(self, index: int) -> int:
        return int(self.cell_line(index)) - 1

    def _code_line(self, index: int) -> int:
        """The line of a cell's first line of code, below its options."""
        fence = self._fence_line(index)
        return next((c.code_line for c in self._page.source.cells if c.line == fence), fence + 1)


class _Foreseen(dict[str, NotebookNode]):
    """Glued values that pretend to have every key. Asking for one that is yet to come is noted."""

    def __init__(self, known: dict[str, NotebookNode], page: Page) -> None:
        super().__init__(known)
        self._page = page

    def __contains__(self, key: object) -> bool:
        return True

    def __missing__(self, key: str) -> NotebookNode:
        self._page.read_again = True
        data = {"text/plain": "0", "text/latex": "0"}
        placeholder: NotebookNode = from_dict({"data": data, "metadata": {}})
        return placeholder
