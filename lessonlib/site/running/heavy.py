"""Keeps what the build computed in each heavy cell, so that a browser need not run it."""

import base64

from sphinx.application import Sphinx

from lessonlib.site.cells import results
from lessonlib.site.running.offers import offer
from lessonlib.sphinxext import evaluate
from lessonlib.stated import Cell

_RESULTS = f"__import__('importlib').import_module('{results.__name__}')"
#: About how many times as long a cell takes in a browser.
_SLOWER = 3


def _note_inputs(app: Sphinx, cell: Cell, line: int) -> None:
    if "heavy" in cell.tags:
        call = f"{_RESULTS}.inputs_of({cell.source!r}, globals())"
        app.env.current_document["heavy_inputs"] = evaluate(app.env, call, line) or {}


def _keep_outputs(app: Sphinx, cell: Cell, line: int, step: int, seconds: float) -> None:
    if "heavy" not in cell.tags:
        return
    env, inputs = app.env, app.env.current_document["heavy_inputs"]
    call = f"{_RESULTS}.outputs_of({cell.source!r}, globals(), {results.checksums(inputs)})"
    outputs = evaluate(env, call, line) or {}
    for name, kept in outputs.items():
        if data := kept.pop("data"):
            kept["path"] = f"/kept/{step}/{name}"
            offer(env, kept["path"], base64.b64decode(data), f"the published value of “{name}”")
    env.metadata[env.docname].setdefault("heavy", {})[step] = {
        "seconds": float(f"{seconds * _SLOWER:.1g}"),
        "results": {"source": cell.source, "inputs": inputs, "outputs": outputs},
    }


def register(app: Sphinx) -> None:
    app.connect("stated-cell-starting", _note_inputs)
    app.connect("stated-cell-finished", _keep_outputs)
