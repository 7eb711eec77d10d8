"""A Jupyter kernel on the build's own Python, with the probe inside."""

import glob
import json
import logging
import os
import re
import shutil
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jupyter_client.kernelspec import KernelSpec, KernelSpecManager, NoSuchKernel
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import v4

from lessonlib.sphinxext.private import ModifiedNotebookClient, strip_ansi
from lessonlib.sphinxext.run import probe
from lessonlib.sphinxext.run.facts import Facts
from lessonlib.sphinxext.run.surroundings import answers_now, variables
from lessonlib.stated import Cell, Display, Result, Step, values
from lessonlib.stated.record import Output

# The probe lives on `sys`, where no cell's `%reset` or choice of names can disturb it.
_PROBE = "__import__('sys').stated_probe"
_SETUP = f"""
{_PROBE} = __import__('runpy').run_path({probe.__file__!r})['Probe'](
    get_ipython(), __import__('runpy').run_path({values.__file__!r})['value_of'], *{{given}}
)
{_PROBE}.watch()
"""
# The debugger, which no build uses, would be a quarter of a kernel's start.
_LAUNCH = """import runpy, sys; sys.modules["debugpy"] = None
runpy.run_module("ipykernel_launcher", run_name="__main__", alter_sys=True)"""
_LONGEST_SOCKET_PATH = 100
_ENDS_IN_SETTER = re.compile(r"\.(?:set|set_\w+|[xy]lim|axis)\(.*\)\s*(?:#.*)?\Z")
_SILENT = logging.Logger("lessonlib.sphinxext.kernel", level=logging.CRITICAL)


@dataclass(frozen=True)
class Settings:
    """The options of myst-nb that affect a run."""

    #: None for an empty, temporary one.
    folder: Path | None
    timeout: int | None
    allow_errors: bool
    #: Whether to print NumPy's scalars as plain numbers, and drop the values of plotting calls.
    tidy: bool
    #: The facts that the author vouches for as all that the page depends on, if any are listed.
    listed: tuple[str, ...] | None = None


class _ThisPython(KernelSpecManager):
    """Ignores installed kernels, which JUPYTER_PATH could point at another interpreter."""

    def get_kernel_spec(self, kernel_name: str) -> KernelSpec:
        argv = [sys.executable, "-c", _LAUNCH, "-f", "{connection_file}"]
        quiet = ["--HistoryManager.enabled=False", "--log-level=ERROR"]
        return KernelSpec(argv=argv + quiet, language="python")


def listed_fact(entry: str, folder: Path) -> str:
    """The fact that an entry of a page's `stated_depends_on` names."""
    if re.fullmatch(r"\$\w+", entry):
        return f"variable:{entry[1:]}"
    return f"listed:{Path(glob.escape(str(folder)), Path(entry).expanduser())}"


def other_python(kernel_name: str) -> str | None:
    """The program of this installed kernel, if that is not in the build's own environment."""
    if kernel_name in ("", "python", "python3"):  # these mean whichever Python is at hand
        return None
    try:
        program: str = KernelSpecManager().get_kernel_spec(kernel_name).argv[0]
    except NoSuchKernel:
        return None
    if re.fullmatch(rf"python(3(\.{sys.version_info.minor})?)?", program):  # as Jupyter reads it
        return None
    found, own = Path(shutil.which(program) or program), Path(sys.executable)
    is_own = found.parent.resolve() == own.parent.resolve() and found.resolve() == own.resolve()
    return None if is_own else program


class Kernel:
    """Takes the steps of one page."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._notebook, self._responds = settings, v4.new_notebook(), True
        self._variables = answers_now()
        # The kernel knows its folder only by the real path, and a link to it may be changed.
        entered = [f"type:{settings.folder}"] if settings.folder else []
        self._listed = {f: self._variables(f) for f in (*entered, *(settings.listed or ()))}
        with ExitStack() as cleanup:
            scratch = Path(cleanup.enter_context(TemporaryDirectory())).resolve()
            (empty := scratch / "page").mkdir()
            self._client = ModifiedNotebookClient(
                self._notebook,
                km=_manager(scratch),
                timeout=settings.timeout,
                allow_errors=True,
                record_timing=False,
                raise_on_iopub_timeout=True,
                iopub_timeout=60,
                shutdown_kernel="immediate",
                log=_SILENT,
            )
            (temporary := scratch / "tmp").mkdir()
            # A private IPYTHONDIR keeps the user's start-up files out of the results. In a private
            # TMPDIR, every file is the page's own.
            environment = variables() | {"IPYTHONDIR": str(scratch), "TMPDIR": str(temporary)}
            folder = settings.folder or empty
            cleanup.enter_context(
                self._client.setup_kernel(cwd=folder, env=environment, cleanup_kc=True)
            )
            info = self._client.wait_for_reply(self._client.kc.kernel_info())
            self._notebook.metadata["language_info"] = info["content"]["language_info"]
            self._client.timeout = None  # the limit is for the page's own code
            given = repr([str(scratch), settings.tidy])
            setup = self.take(Display(_SETUP.replace("{given}", given)))
            if setup.fault:
                raise RuntimeError(f"the checker's set-up of the kernel {setup.fault}")
            self._client.timeout = settings.timeout
            self.close = cleanup.pop_all().close

    def take(self, step: Step) -> Result:
        started = time.perf_counter()
        result = self._take(step)
        result.seconds = time.perf_counter() - started
        return result

    def _take(self, step: Step) -> Result:
        try:
            if isinstance(step, Cell):
                return self._run(step)
            if isinstance(step, Display):
                return _with_fault(self._client.eval_expression(step.source))
            result = self.take(Display(f"{_PROBE}.evaluate({list(step.sources)!r})"))
        except CellTimeoutError:
            self._responds = False
            return Result(
                fault=f"timed out after {self._settings.timeout} s (nb_execution_timeout)"
            )
        except DeadKernelError:
            self._responds = False
            return Result(fault="killed the kernel")
        if result.fault:
            return result
        answers, stderr = _answer(result.outputs)
        return Result([v4.new_output("stream", name="stderr", text=stderr)], answers)

    def finish(self) -> tuple[Facts, Facts, tuple[str, int] | None]:
        """Ends the kernel as a reader would, so that the files which it left open are complete.

        Gives the facts for a later build to find, the inputs as they are left, and why it is open.
        """
        if not self._responds:
            return {}, {}, None
        self._client.timeout = None
        learned, left, written, opened = _answer(self._client.eval_expression(f"{_PROBE}.report()"))
        self._client.shutdown_kernel = "graceful"
        self.close()
        # The kernel has changed its variables, so the answers are those that it was given.
        learned |= {fact: self._variables(fact) for fact in learned if fact.startswith("variable")}
        now, touched = answers_now(), {*written, *(str(Path(path).parent) for path in written)}
        paths = {fact: fact.partition(":")[2] for fact in learned if touched and ":/" in fact}
        own = [fact for fact, path in paths.items() if os.path.realpath(path) in touched]
        # Free memory, for one, never holds still, and no other page is to blame for that.
        inputs = {fact: old for fact, old in learned.items() if not fact.startswith("machine:")}
        inputs |= {fact: now(fact) for fact in (*own, *self._listed)}
        return {fact: now(fact) for fact in left} | learned | self._listed, inputs, opened

    def metadata(self) -> dict[str, Any]:
        """The kernel's language, and the state of any widgets."""
        self._client.set_widgets_metadata()
        return dict(self._notebook.metadata)

    def _run(self, step: Cell) -> Result:
        cells = self._notebook.cells
        cells.append(cell := v4.new_code_cell(step.source))
        self._client.execute_cell(cell, len(cells) - 1, execution_count=len(cells))
        # The outputs are not copied, so a later cell's update of a display reaches the record.
        outputs = _joined(cell.outputs)
        if self._settings.tidy:
            outputs = _without_setter(outputs, step.source)
        if "raises-exception" not in step.tags:
            return Result(outputs) if self._settings.allow_errors else _with_fault(outputs)
        return Result(outputs)


def _manager(scratch: Path) -> AsyncKernelManager:
    manager = AsyncKernelManager(
        kernel_spec_manager=_ThisPython(), connection_file=str(scratch / "kernel.json"), log=_SILENT
    )
    # Kernels started side by side can race for TCP ports, but a socket's path must be short.
    if os.name == "posix" and len(os.fsencode(scratch / "k-1")) <= _LONGEST_SOCKET_PATH:
        manager.transport, manager.ip = "ipc", str(scratch / "k")
    return manager


def _joined(outputs: list[Output]) -> list[Output]:
    """Printed text arrives in pieces. Join them, but never across a figure."""
    joined = []
    for is_text, group in groupby(outputs, key=lambda output: output["output_type"] == "stream"):
        run = list(group)
        if not is_text:
            joined += run
            continue
        for name in ("stdout", "stderr"):
            if text := "".join(piece["text"] for piece in run if piece["name"] == name):
                text = re.sub(r"(?m)^.*\r(?=[^\n])", "", text)  # what a progress bar drew over
                joined.append(v4.new_output("stream", name=name, text=text))
    return joined


def _without_setter(outputs: list[Output], source: str) -> list[Output]:
    """A figure's last line, such as ``ax.set_ylim(0, 1)``, returns a value that nobody wants."""
    draws = any(form.startswith("image/") for out in outputs for form in out.get("data", {}))
    if not draws or not _ENDS_IN_SETTER.search(source):
        return outputs
    return [
        output
        for output in outputs
        if output["output_type"] != "execute_result" or set(output["data"]) != {"text/plain"}
    ]


def _with_fault(outputs: list[Output]) -> Result:
    for output in outputs:
        if output["output_type"] == "error":
            traceback = strip_ansi("\n".join(output["traceback"]))
            place = re.search(r"Cell In\[\d+\], line (\d+)", traceback)
            fault = f"raised {output['ename']}: {output['evalue']}\n{traceback.lstrip('-').strip()}"
            return Result(fault=fault, fault_line=int(place[1]) if place else 1)
    return Result(outputs)


def _answer(outputs: list[Output]) -> Any:
    answers = [output.get("data", {}).get(probe.ANSWER_TYPE) for output in outputs]
    return json.loads([answer for answer in answers if answer][-1])
