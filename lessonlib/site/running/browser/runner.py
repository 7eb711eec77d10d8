"""Runs a page's steps one at a time, and puts each result before the build's own judge.

The worker undoes a run by putting back an earlier copy of memory, so nothing here resets itself.
"""

import ast
import builtins
import io
import json
import sys
from collections.abc import Callable
from contextlib import nullcontext, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

import __main__
from lessonlib.site.cells.names import definitions, reads
from lessonlib.site.cells.results import checksums, inputs_of, outputs_of
from lessonlib.stated import Cell, Claim, Expectation, Expressions, Record, Result, judge, value_of

from . import executing, training
from .console import Console, explain, refuse_input, short_traceback
from .ledger import Ledger, Needs
from .outside import Outside
from .wording import new_value

Json = dict[str, Any]
#: The reader's own results need not be downloaded, so they can be larger than the build's.
_MOST_OWN_BYTES = 60_000_000
_NOTHING: Json = {
    "status": "done",
    "affected": False,
    "cause": None,
    "traceback": "",
    "doubts": [],
    "figures": [],
    "agrees": None,
    "values": [],
}


def _ask_pyplot(function: str, *arguments: object) -> Any:
    """The stand-in for matplotlib has nothing to say unless a cell has imported it."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    return pyplot and getattr(pyplot, function)(*arguments)


class Runner:
    """Its public methods answer the worker's requests; messages.d.ts has the replies' shapes."""

    def __init__(self, plan: Json, send: Callable[[Json], None]) -> None:
        self._send = send
        self._steps, self._built = plan["steps"], plan["heavy"]
        self._cells = {at: Cell(**step) for at, step in enumerate(self._steps) if "source" in step}
        self._claims = [Claim(**claim) for claim in plan["claims"]]
        self._expectations = [Expectation(**each) for each in plan["expectations"]]
        self._sources: dict[str, str] = {}
        self._namespace = vars(__main__)
        self._ledger = Ledger(self._namespace)
        outside = Outside()
        self.refresh, self.is_fresh = outside.refresh, outside.is_fresh
        self.refresh()
        # Importing takes longer than most pages do, so it is done before the first copy of memory.
        for statement in definitions(self._cells[min(self._cells)].source) if self._cells else ():
            if isinstance(statement, ast.Import | ast.ImportFrom):
                with suppress(ImportError):
                    exec(ast.unparse(statement), {})

    def cell(self, step: int, edit: str | None, asked: bool, own: Json | None) -> Json:
        """A heavy cell runs only if `asked`. `own` has the results of the reader's last run."""
        cell = self._cells[step]
        source = self._sources[f"<step {step}>"] = cell.source if edit is None else edit
        if "heavy" in cell.tags and not asked:
            return self._stand_in(step, source, own)
        needs = self._ledger.fetch(reads(source))
        if needs.missing is not None:
            self._ledger.note_left_out(step, source, cell.source, needs)
            affected = needs.affected or edit is not None
            return _NOTHING | {"status": "skipped", "affected": affected, "cause": needs.missing}
        if "heavy" not in cell.tags:
            outcome = self._run(step, source, needs)
            if outcome["status"] == "failed" and needs.outdated is not None and edit is None:
                # Results from before the reader's edit need not fit with those from after it.
                return _NOTHING | {"status": "skipped", "affected": True, "cause": needs.outdated}
            return outcome
        inputs = inputs_of(source, self._namespace)
        outcome = self._run(step, source, replace(needs, affected=True))
        if outcome["status"] == "done":
            outputs = outputs_of(source, self._namespace, checksums(inputs), _MOST_OWN_BYTES)
            outcome["results"] = {"source": source, "inputs": inputs, "outputs": outputs}
            outcome["models"] = training.saved_models({n: self._namespace[n] for n in outputs})
        return outcome

    def _stand_in(self, step: int, source: str, own: Json | None) -> Json:
        """The reader's results if they are current, or else the build's, or else the latest."""
        built = self._built[str(step)]["results"]
        known = [own, built] if own else [built]
        current = (
            each
            for each in known
            if each["source"].strip() == source.strip()
            and self._ledger.has(each["inputs"], each is own)
        )
        results = next(current, None)
        outdated, results = results is None, results or known[0]
        executing.remember(results["source"], f"<step {step}>")
        self._ledger.stand_in(step, results, results is own, outdated)
        status = "recalled" if results is own else "built"
        return _NOTHING | {
            "status": status,
            "affected": outdated,
            "cause": step if outdated else None,
        }

    def _run(self, step: int, source: str, needs: Needs) -> Json:
        cell, name = self._cells[step], f"<step {step}>"
        console = Console(lambda text: self._send({"output": text}))
        shown = io.StringIO() if "remove-output" in cell.tags else console
        affected = needs.affected or source != cell.source
        outcome = _NOTHING | {"affected": affected, "cause": needs.outdated}
        result = Result()
        executing.doubts.clear()
        may_raise = "raises-exception" in cell.tags
        try:
            with (
                redirect_stdout(io.StringIO() if "remove-stdout" in cell.tags else shown),
                redirect_stderr(io.StringIO() if "remove-stderr" in cell.tags else shown),
                training.watching(self._send) if "heavy" in cell.tags else nullcontext(),
            ):
                claims = "" if may_raise else cell.source
                value = executing.execute(source, name, self._namespace, claims)
                if value is not None and not _ask_pyplot("is_artist", value):
                    shown.write("\n" * (console.text[-1:] not in "\n") + repr(value))
        except BaseException as error:
            outcome["traceback"] = short_traceback(error, self._sources, name)
            outcome["status"] = "done" if may_raise else "failed"
            result.outputs.append({"ename": type(error).__name__, "evalue": str(error)})
        console.flush()
        if outcome["status"] == "done":
            self._ledger.note_run(source, cell.source, needs)
        else:
            self._ledger.note_left_out(step, source, cell.source, replace(needs, affected=True))
        result.outputs.append({"name": "stdout", "text": console.text})
        expected = [replace(each, step=0) for each in self._expectations if each.step == step]
        if verdicts := judge(expected, Record([cell], [result])):
            outcome["agrees"] = all(each.status in ("agrees", "empty") for each in verdicts)
        return outcome | {"doubts": executing.doubts, "figures": _ask_pyplot("take_figures") or []}

    def _standing(self, expression: str) -> Json | None:
        """Why an expression is not to be evaluated, or None once all that it needs is here."""
        if self._ledger.is_whole():
            return None
        names = reads(f"({expression}\n)")
        needs = self._ledger.needs(names)
        if needs.outdated is not None:
            return {"state": "outdated", "cause": needs.outdated}
        if needs.missing is None:
            return None
        if not needs.affected:
            return {"state": "built"}
        missing = self._ledger.fetch(names).missing
        return None if missing is None else {"state": "missing", "cause": missing}

    def values(self, step: int) -> Json:
        claims = {n: replace(c, step=0) for n, c in enumerate(self._claims) if c.step == step}
        sources = self._steps[step].get("sources", ())
        standing, answers = {}, []
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            for source in sources:
                standing[source] = self._standing(source)
                answers.append(
                    {"error": ""} if standing[source] else value_of(source, self._namespace)
                )
        # The build's answers pass through JSON too, which makes a NumPy float a plain one.
        result = Result(answers=json.loads(json.dumps(answers)))
        verdicts = judge(claims.values(), Record([Expressions(sources)], [result]))
        values = []
        for (number, claim), verdict in zip(claims.items(), verdicts, strict=True):
            if verdict.status == "differs":
                value = new_value(claim, verdict)
            elif verdict.status == "unknown":
                value = standing.get(claim.expression) or {
                    "state": "failed",
                    "text": verdict.message,
                }
            else:
                value = {"state": "agrees"}
            values.append({"claim": number, **value})
        return _NOTHING | {"values": values}

    def explorer(self, folder: str, options: dict[str, str], follows: bool) -> Json:
        """Whether a change reaches an explorer's options, and its new recording if it `follows`."""
        expression = ", ".join(f"({each}\n)" for each in options.values())
        if not self._ledger.needs(reads(expression)).affected:
            return {"affected": False}
        if not follows or self._standing(expression):
            return {"affected": True}
        record = import_module("lessonlib.site.explorers.recording").record
        return {"affected": True, "recording": record(folder, options, self._namespace)}

    def check(self, source: str, checks: str) -> Json:
        from lessonlib.tasks import check  # most visits never need it

        console = Console(lambda text: self._send({"output": text}))
        with redirect_stdout(console), redirect_stderr(console):
            report = check(source, json.loads(checks))
        console.flush()
        return report._asdict()

    def call(self, module: str, function: str, arguments: Json) -> Json:
        try:
            return {"value": getattr(import_module(module), function)(**arguments)}
        except Exception as error:
            return {"error": explain(error)}


def serve(plan: str, send: Callable[[str], None]) -> Callable[[str], str]:
    """A function from a request to its reply. Only strings cross, so JavaScript holds no object."""
    np.set_printoptions(legacy="1.25")  # as in the build: 0.5, not np.float64(0.5)
    builtins.input = refuse_input
    runner = Runner(json.loads(plan), lambda message: send(json.dumps(message)))

    def answer(request: str) -> str:
        name, *arguments = json.loads(request)
        return json.dumps(getattr(runner, name)(*arguments))

    return answer
