"""The checker's agent inside a page's kernel: evaluates expressions, and answers the build.

The kernel runs this file by its path, so it imports nothing from the package around it.
"""

import atexit
import gc
import io
import json
import logging
import os
import random
import runpy
import select
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psutil

ANSWER_TYPE = "application/x-stated"
_STALL_SECONDS = 2


class Probe:
    def __init__(self, shell: Any, value_of: Callable[..., Any], scratch: str, tidy: bool) -> None:
        self._shell, self._value_of = shell, value_of
        self._can_fork = hasattr(os, "fork")
        self._own_files = set(_positions())  # the build's log may be among them
        if tidy:
            _hide_artists(shell.displayhook)
            if find_spec("numpy"):
                __import__("numpy").set_printoptions(legacy="1.25")  # 0.5, not np.float64(0.5)
        logging.getLogger("matplotlib.font_manager").addFilter(_is_about_the_page)
        self._watch = _beside("watch").Watch(_beside("facts"), _beside("harmless"), scratch)
        # At its exit ipykernel stops its output, and hangs if this thread is still using that.
        atexit.register(shell.kernel.control_thread.join, 1)
        shell.events.register("pre_run_cell", self._count_cell)

    def watch(self) -> None:
        self._watch.start()
        gc.freeze()  # or else collecting the kernel's own objects slows each page, and its exit

    def evaluate(self, expressions: list[str]) -> None:
        """Answer with each expression's value or error.

        A reader runs the cells but not the expressions. So they run in a copy of this process,
        and a generator that they draw from, or a list that they pop, stays as it was.
        """

        def work() -> str:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as stderr:
                answers = [self._value_of(each, self._shell.user_ns) for each in expressions]
            return json.dumps([answers, stderr.getvalue(), self._watch.state()])

        def watched_work() -> str:
            with self._watch.paused(False):
                return work()

        with self._watch.paused():
            positions = _positions()
            report = _in_a_copy(watched_work) if self._can_fork else None
            for file in positions.keys() - self._own_files:  # a copy shares these
                with suppress(OSError):  # another thread has closed it
                    os.lseek(file, positions[file], os.SEEK_SET)
        self._can_fork = report is not None
        answers, stderr, state = json.loads(report or work())
        self._watch.take_back(state)
        _answer([answers, stderr])

    def report(self) -> None:
        """End the page, and answer with what the run learned from outside."""
        self._shell.reset(new_session=False)  # closes its files, even if a thread delays the exit
        _answer(self._watch.state())

    def _count_cell(self, cell: Any) -> None:
        self._watch.cell += cell.store_history  # the checker's own requests are not stored


def _is_about_the_page(record: logging.LogRecord) -> bool:
    """If its first import is slow, matplotlib says so on stderr, which would fail the page."""
    return "building the font cache" not in record.getMessage()


def _beside(name: str) -> Any:
    """A module of this folder. Importing it would import Sphinx."""
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name(f"{name}.py"))))


def _positions() -> dict[int, int]:
    """How far each open file has been read or written, by its descriptor."""
    found = {}
    for file in (int(path.name) for path in Path("/dev/fd").glob("*")):
        with suppress(OSError):  # a pipe has no position
            found[file] = os.lseek(file, 0, os.SEEK_CUR)
    return found


def _in_a_copy(work: Callable[[], str]) -> str | None:
    """What `work` returns in a forked process, or None if that dies or stalls.

    A copy has no threads, so it would wait for ever on a pool such as OpenMP's.
    """
    reader, writer = os.pipe()
    seed = random.getstate()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if not pid:
        try:
            random.setstate(seed)  # Python reseeds it in a copy
            with os.fdopen(writer, "w") as pipe:
                pipe.write(work() + "\n")
        finally:
            os._exit(0)
    os.close(writer)
    copy, used = psutil.Process(pid), None
    try:
        with os.fdopen(reader) as pipe:
            while not select.select([pipe], [], [], _STALL_SECONDS)[0]:
                before, used = used, copy.cpu_times()
                if used == before and copy.status() == psutil.STATUS_SLEEPING:
                    return None
            return pipe.readline() or None
    finally:
        copy.kill()
        os.waitpid(pid, 0)


def _hide_artists(displayhook: Any) -> None:
    """Drop the value of a last line such as ``ax.set_title(...)``, which nobody meant to show."""
    forms_of = displayhook.compute_format_data

    def compute_format_data(value: object) -> Any:
        forms, metadata = forms_of(value)
        return ({}, {}) if set(forms) == {"text/plain"} and _is_artist(value) else (forms, metadata)

    displayhook.compute_format_data = compute_format_data


def _is_artist(value: Any, depth: int = 3) -> bool:
    """Whether this is a part of a matplotlib figure, or a collection that holds one."""
    packages = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if "matplotlib" in packages:
        return hasattr(value, "draw") or repr(value).startswith("<")
    if isinstance(value, dict):
        value = list(value.values())
    elif "numpy" in packages and getattr(value, "dtype", None) == "object":
        value = value.tolist()
    is_sequence = isinstance(value, list | tuple) and depth > 0
    return is_sequence and any(_is_artist(item, depth - 1) for item in value[:10])


def _answer(content: object) -> None:
    from IPython.display import publish_display_data

    publish_display_data({ANSWER_TYPE: json.dumps(content)})
