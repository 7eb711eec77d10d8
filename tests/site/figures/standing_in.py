"""Runs cells on the stand-in, in a Python that imports it as ``matplotlib``, as in a browser."""

import json
import os
import sys
import tempfile
import traceback
from pathlib import Path

from tests.building import ROOT, run


def record(cells):
    """For each piece of code, the records of its figures or else its traceback."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "matplotlib").symlink_to(ROOT / "lessonlib/site/figures/matplotlib")
        file = Path(scratch, "cells")
        file.write_text(json.dumps(cells), encoding="utf-8")
        path = {"PYTHONPATH": os.pathsep.join([scratch, str(ROOT)])}
        done = run(sys.executable, "-m", __spec__.name, file, cwd=scratch, env=path)
        assert done.status == 0, done.log
        return json.loads(file.read_text(encoding="utf-8"))


def execute(code):
    """On whichever matplotlib this Python has."""
    import numpy as np
    from matplotlib import pyplot as plt

    from lessonlib import plots

    plots.use_style()
    exec(code, {"np": np, "plt": plt, "plots": plots})


def main(file):
    from matplotlib.pyplot import take_figures

    results = []
    for cell in json.loads(file.read_bytes()):
        try:
            execute(cell)
            results.append(take_figures())
        except Exception:
            results.append(traceback.format_exc())
            take_figures()
    file.write_text(json.dumps(results, allow_nan=False), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
