"""What is learned of one page while Sphinx parses it."""

import math
import time
from dataclasses import dataclass

from sphinx.environment import BuildEnvironment

from lessonlib.sphinxext.read.source import Markup, Source
from lessonlib.stated import Record


@dataclass(frozen=True)
class Place:
    path: str
    line: int
    markup: Markup | None = None


@dataclass(frozen=True)
class Edit:
    """A replacement in a page's text, counted with each line end as one character."""

    offset: int
    old: str
    new: str
    #: In a notebook, the index of the cell that it is made in.
    cell: int | None = None
    #: If so, `new` is a Markdown cell to go below that one.
    adds_cell: bool = False


@dataclass(frozen=True)
class Failure:
    path: str
    line: int
    message: str
    #: The change that would make the page agree with its code, if there is an obvious one.
    edit: Edit | None = None


@dataclass
class Statement:
    """A stated value as it is written. The run gives it a step, or a reason why it has none."""

    literal: str
    expression: str
    place: Place
    step: int = -1
    repeat: int = 0
    refusal: str | None = None


@dataclass(frozen=True)
class Block:
    """An `expect` block, and the step of the cell above it."""

    text: str
    place: Place
    step: int


class Page:
    def __init__(self, path: str) -> None:
        self.path = path
        self.started = time.time_ns()
        self.source = Source()
        self.statements: list[Statement] = []
        self.blocks: list[Block] = []
        self.failures: list[Failure] = []
        #: The lines that the parser is between: those of the last cell and the next.
        self.stretch: tuple[float, float] = (0, math.inf)

        # The run fills in the rest.
        self.record: Record | None = None
        self.no_kernel = "the page has no kernel; give it the front matter `file_format: mystnb`"
        #: The step of each cell that ran, by its place in the notebook.
        self.cell_steps: dict[int, int] = {}
        #: The step that an `expect` here would speak of, or -1.
        self.cell_above = -1
        #: The line of each cell whose output is in plain sight, by its step.
        self.open_cells: dict[int, int] = {}
        #: The facts that the run learned, as it left them.
        self.inputs: dict[str, str | None] = {}
        #: Where and why the run became open, if it did.
        self.opened: Failure | None = None
        #: Whether it has just run, and may have changed files that the checker did not see.
        self.wrote_unseen = False
        #: Set when a failure that is already reported keeps the rest of the page from running.
        self.halted = False
        #: Set when the parser was given something that the finished run has overtaken.
        self.read_again = False
        #: How many statements there were when parsing ended. Later ones are translations.
        self.originals: int | None = None

    @classmethod
    def current(cls, env: BuildEnvironment) -> "Page":
        """The page that Sphinx is reading."""
        if "stated_page" not in env.current_document:
            env.current_document["stated_page"] = cls(str(env.doc2path(env.docname)))
        page: Page = env.current_document["stated_page"]
        return page

    def is_checked(self, env: BuildEnvironment) -> bool:
        """Whether the checker's rules apply. Other pages are only run by it."""
        written = (markup for markup in self.source.markup if markup.kind != "nested")
        return env.config.stated_strict or any(written)

    def locate(self, kind: str, text: str, path: str | None, near: int | None) -> Place:
        """Note that a piece of markup ran, and find its exact place."""
        if path and path.endswith(":<translated>"):
            path, line, _ = path.rsplit(":", 2)
            return Place(path, int(line) if line.isdigit() else 1)
        here = path in (None, self.path)
        markup = self.source.claim(kind, text, near or 1, self.stretch) if here else None
        return Place(path or self.path, markup.line if markup else near or 1, markup)

    def state(self, literal: str, expression: str, place: Place) -> int:
        """Add a stated value, and return its number on the page."""
        self.statements.append(Statement(literal, expression, place))
        return len(self.statements) - 1

    def fail(self, where: Place | int, message: str, edit: Edit | None = None) -> None:
        place = Place(self.path, where) if isinstance(where, int) else where
        self.failures.append(Failure(place.path, max(place.line, 1), message, edit))


def fail(env: BuildEnvironment, line: int, message: str) -> None:
    """For a directive or a transform: fail the build at a line of the page that is being read."""
    Page.current(env).fail(line, message)
