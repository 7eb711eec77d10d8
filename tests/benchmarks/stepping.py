"""A step of `TransformerModel` with its defaults, against the same step at an earlier commit.

Each version trains in a process of its own, on one thread, and the two take turns of a few steps.
"""

import os
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.benchmarks.timing import Missing, Row

ROOT = Path(__file__).parents[2]
COMMIT = "c6eafa0"
TARGETS = {"bpe2048": 1.1, "char": None}
# One process can be 1% faster than another for its whole life, so several pairs are started.
PAIRS, TURNS, STEPS_A_TURN = 5, 20, 5

# After each step it prints the loss and the processor time, and waits for a line.
WORKER = """
import sys, time
from lessonlib.corpora import annual_messages
from lessonlib.neural import TransformerModel
from lessonlib.text import Corpus

def report(done, steps, loss):
    global began
    print(loss, time.process_time() - began, flush=True)
    if not sys.stdin.readline():
        sys.exit()
    began = time.process_time()

corpus = Corpus.from_lines(annual_messages(1790, 1824), sys.argv[1])
began = time.process_time()
TransformerModel(steps=1000, progress=report).fit(corpus)
"""


def run() -> Iterator[Row | Missing]:
    """The mean step of each version, whose losses must agree."""
    with TemporaryDirectory() as earlier:
        if not _unpack(earlier):
            yield Missing(f"commit {COMMIT}", "run this in a full Git clone")
            return
        for unit, target in TARGETS.items():
            pairs = [_step_times(unit, Path(earlier)) for _ in range(PAIRS)]
            ours, theirs = np.mean(pairs, axis=(0, 2)).tolist()
            work = f"A step of `TransformerModel()` on `{unit}`"
            yield Row(work, f"commit `{COMMIT}`", ours, theirs, target)


def _unpack(folder: str) -> bool:
    """Put the earlier `lessonlib` in `folder`, and say whether it was found."""
    try:
        command = ["git", "archive", COMMIT, "lessonlib"]
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        return False
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return True


def _step_times(unit: str, earlier: Path) -> list[list[float]]:
    with _worker(unit, ROOT) as ours, _worker(unit, earlier) as theirs:
        for worker in (ours, theirs):
            _read(worker)  # the first step's time includes starting
        turns = np.array([[_turn(ours), _turn(theirs)] for _ in range(TURNS)])
    losses, seconds = turns.transpose(3, 1, 0, 2).reshape(2, 2, -1)
    np.testing.assert_allclose(losses[0], losses[1], rtol=0, atol=0.01)
    times: list[list[float]] = seconds.tolist()
    return times


def _worker(unit: str, root: Path) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-c", WORKER, unit],
        cwd=root,
        env=os.environ | {"PYTHONPATH": str(root), "OPENBLAS_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _turn(worker: subprocess.Popen[str]) -> list[tuple[float, float]]:
    """The loss and the seconds of each of a few steps."""
    assert worker.stdin is not None
    print("\n" * STEPS_A_TURN, end="", file=worker.stdin, flush=True)
    return [_read(worker) for _ in range(STEPS_A_TURN)]


def _read(worker: subprocess.Popen[str]) -> tuple[float, float]:
    assert worker.stdout is not None
    loss, seconds = worker.stdout.readline().split()
    return float(loss), float(seconds)
