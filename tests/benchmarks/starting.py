"""``lessonlib score`` on a short text, from start to exit, against importing NumPy alone."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lessonlib.compare import make_model
from lessonlib.saving import save
from lessonlib.text import Corpus
from tests.benchmarks.timing import Missing, Row, best_times

TEXT = "the cat sat on the mat, and the rat ran under it.\n"
TARGET = 2
PEER = '`python -c "import numpy"`'


def run() -> Iterator[Row | Missing]:
    """Each model has a row with the encoding named too, which shows what detecting it costs."""
    with TemporaryDirectory() as folder:
        text = Path(folder, "text.txt")
        text.write_text(TEXT)
        work = {PEER: partial(_python, "-c", "import numpy")}
        for name, unit in [("kn3", "word"), ("transformer", "bpe270")]:
            model = Path(folder, f"{name}.npz")
            save(make_model(name, steps=1).fit(Corpus.from_texts([TEXT * 20], unit)), model)
            score = partial(_python, "-m", "lessonlib", "score", text, "--from", model)
            work[f"`score` a line with `{name}`"] = score
            work[f"`score --encoding utf-8` with `{name}`"] = partial(score, "--encoding", "utf-8")
        times = best_times(work, rounds=15)
    numpy = times.pop(PEER)
    for label, seconds in times.items():
        yield Row(label, PEER, seconds, numpy, TARGET, is_cost=True)


def _python(*arguments: str | Path) -> None:
    # An installed package has its byte code cached.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, check=True)
