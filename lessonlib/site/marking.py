"""What nbgrader runs to mark the assignments of `grading`, whatever a student did to the notebook.

nbgrader finds an answer by its file's name and its cell's metadata. This finds it by the function
that it defines, and says in the table of marks wherever a person should look.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import NotebookExporter
from nbformat import NotebookNode
from nbgrader.plugins import CsvExportPlugin

_CHECKS = re.compile(r"# The checks of (.*)")
_SITE_TASK = re.compile(r"\A\s*%%task[^#\n]*(.*)\n")
_NOT_WORK = re.compile(r"/(\.|lessonlib/|__pycache__/|timestamp\.txt$)")
#: Errors that say more about where the code ran than about the answer.
_NOT_A_VERDICT = re.compile(r"Raised: +((?:Name|Import|\w+NotFound|StdinNot\w+)Error)")


def _label(cell: NotebookNode) -> str:
    return str(cell.metadata.get("nbgrader", {}).get("grade_id", ""))


def _defines(source: str, functions: str) -> bool:
    names = functions.replace(" and ", "|")
    return bool(re.search(rf"(?m)^(?:\s*def +(?:{names})\b|(?:{names}) *=)", source))


class Submission:
    """One notebook that was handed in, read against the one that was handed out."""

    def __init__(self, path: Path, handed_out: NotebookNode) -> None:
        self.path, self._handed_out = path, handed_out
        self._cells = nbformat.reads(path.read_text(encoding="utf-8-sig"), 4).cells
        checks = {_label(cell): _CHECKS.match(cell.source) for cell in handed_out.cells}
        self._asked = {k.removesuffix("-checks"): found[1] for k, found in checks.items() if found}
        #: The code that the student wrote for each task, by its label.
        self.answers: dict[str, list[str]] = {label: [] for label in self._asked}
        #: What is unusual about it.
        self.remarks: list[str] = []
        if self._asked:
            self._find_answers()

    def _code(self) -> Iterator[NotebookNode]:
        if not any(_SITE_TASK.match(cell.source) for cell in self._cells):
            yield from self._cells
            return
        self.remarks.append("it is the site's notebook, so only its %%task cells were marked")
        for cell in self._cells:
            if (magic := _SITE_TASK.match(cell.source)) and "solution" not in magic[1]:
                yield nbformat.v4.new_code_cell(_SITE_TASK.sub("", cell.source))

    def _find_answers(self) -> None:
        labels, given = list(self._asked), {cell.source.strip() for cell in self._handed_out.cells}
        current = labels[0]
        for cell in self._code():
            owners = [label for label in labels if _defines(cell.source, self._asked[label])]
            if _label(cell) in labels and not owners:
                owners = [_label(cell)]
            if _CHECKS.match(cell.source) or _label(cell).endswith("-checks"):
                current = labels[min(labels.index(current) + 1, len(labels) - 1)]
                if owners:
                    self.remarks.append("there is an answer in a cell of checks")
            elif cell.source.strip() in {"", *given}:
                current = owners[-1] if owners else current
            elif cell.cell_type == "code" or _label(cell) in labels:
                for current in owners or [current]:  # noqa: B020
                    self.answers[current].append(cell.source)
                if _label(cell) != current or len(self.answers[current]) > 1:
                    self.remarks.append("there is code outside the tasks' own cells")
            elif not _label(cell) and re.search(r"\bdef \w+\(|\breturn\b", cell.source):
                self.remarks.append("there is code in a text cell")

    def notebook(self) -> NotebookNode:
        """The notebook as it was handed out, with the student's work in its place."""
        theirs, cells = {_label(cell): cell for cell in self._cells}, list[NotebookNode]()
        for cell in self._handed_out.cells:
            label, role = _label(cell), cell.metadata.get("nbgrader", {})
            if sources := self.answers.get(label):
                # The stub comes first, since an answer in a new cell may lean on its imports.
                is_whole = label in theirs and [theirs[label].source] == sources
                *above, last = sources if is_whole else [cell.source, *sources]
                cells += [*map(nbformat.v4.new_code_cell, above), cell | {"source": last}]
            elif role.get("solution") and label in theirs.keys() - self.answers.keys():
                cells.append(cell | {"source": theirs[label].source})  # the instructor's own
            else:
                cells.append(cell)
        whole = self._handed_out | {"cells": cells if self._asked else self._cells}
        return nbformat.from_dict(whole)  # type: ignore[no-any-return]


def _handed_out(course: Any, assignment: str) -> Path | None:
    """Its notebook, if it is an assignment of one. Any other is left to nbgrader."""
    folder = Path(course.format_path(course.release_directory, ".", assignment))
    found = list(folder.glob("*.ipynb"))
    return found[0] if len(found) == 1 else None


def _submission(folder: Path, handed_out: Path) -> Submission:
    """Of the notebooks in a student's folder, the one that answers most tasks."""
    template = nbformat.reads(handed_out.read_text(encoding="utf-8"), 4)
    found = []
    for path in sorted(folder.glob("[!.]*.ipynb")):
        with suppress(
            ValueError, nbformat.ValidationError
        ):  # it is damaged, and the note will name it
            found.append(Submission(path, template))
    return max(
        found,
        key=lambda each: (sum(map(bool, each.answers.values())), each.path.name == handed_out.name),
    )


def expect_any_name(assignment: str, student: str, notebooks: list[str]) -> None:
    """Before a student is marked: nbgrader would pass over a notebook that was renamed."""
    folder = Path(notebooks[0]).parent
    names = [path.name for path in Path("release", folder.name).glob("*.ipynb")]
    if len(names) == 1:
        notebooks[:] = [str(folder / names[0])]


class Reader(NotebookExporter):  # type: ignore[misc]
    """nbgrader reads each notebook twice: as it was handed in, and then its own copy."""

    def from_filename(self, filename: str, resources: Any = None, **options: Any) -> Any:
        course, folder, names = self.parent.coursedir, Path(filename).parent, resources["nbgrader"]
        place = course.submitted_directory, names["student"], names["assignment"]
        handed_out = _handed_out(course, names["assignment"])
        if not handed_out or folder != Path(course.format_path(*place)):
            return super().from_filename(filename, resources, **options)
        return self.from_notebook_node(_submission(folder, handed_out).notebook(), resources)


class Marks(CsvExportPlugin):  # type: ignore[misc]
    """nbgrader's table, with a last column that says where a person should look."""

    def export(self, gradebook: Any) -> None:
        course = self.parent.coursedir
        for folder in Path(course.root, course.submitted_directory).glob("[!.]*"):
            gradebook.update_or_create_student(folder.name)  # even if nothing could be marked
        super().export(gradebook)
        table = Path(self.to or "grades.csv")
        with table.open(newline="") as file:
            rows = list(csv.DictReader(file))
        for row in rows:
            lost = float(row["raw_score"]) < float(row["max_score"])
            doubts = _doubts(course, row["student_id"], row["assignment"]) if lost else ()
            row["note"] = "; ".join(dict.fromkeys(doubts))
            if row["note"]:
                row["note"] = f"Look at it: {row['note']}"
                self.log.warning("%(student_id)s, %(assignment)s. %(note)s", row)
        if rows:
            with table.open("w", newline="") as file:
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


def _possible_work(home: Path, handed_out: Path) -> Iterator[Path]:
    """A student's files. One among another assignment's must have this one's name or labels."""
    others = {path.name for path in handed_out.parents[1].iterdir()} - {handed_out.parent.name}
    labels = re.findall(rb"task-[\w-]+-checks", handed_out.read_bytes())
    for path in filter(Path.is_file, [home, *home.rglob("*")]):
        if not _NOT_WORK.search((place := path.relative_to(home.parent)).as_posix()) and (
            others.isdisjoint(place.parts)
            or handed_out.stem in path.name
            or any(label in path.read_bytes() for label in labels)
        ):
            yield path


def _doubts(course: Any, student: str, assignment: str) -> Iterator[str]:
    """Why points that were lost may have been deserved."""
    handed_in, marked = (
        Path(course.format_path(step, student, assignment))
        for step in (course.submitted_directory, course.autograded_directory)
    )
    handed_out, home = _handed_out(course, assignment), handed_in.parent
    if not handed_out or not (files := list(_possible_work(home, handed_out))):
        return
    copy = marked / handed_out.name
    if not copy.exists() or any(f.stat().st_ctime > copy.stat().st_mtime for f in files):
        yield "work may not have been marked; check its place, and autograde with --force"
        return
    submission = _submission(handed_in, handed_out)
    yield from submission.remarks
    yield from (f"{f.relative_to(home)} was not marked" for f in files if f != submission.path)
    for cell in nbformat.reads(copy.read_text(encoding="utf-8"), 4).cells:
        for error in (output for output in cell.get("outputs", ()) if "ename" in output):
            if not (_CHECKS.match(cell.source) and error.ename == "AssertionError"):
                yield f"a cell raised {error.ename}"
            elif found := _NOT_A_VERDICT.search(error.evalue):
                yield f"an answer raised {found[1]}"
