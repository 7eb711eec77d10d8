"""The file or folder that a run writes: one writer at a time, and nothing in it is lost."""

import os
import shutil
import time
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from lessonlib._signals import signals_wait
from lessonlib._writing import replacing

SECONDS_BETWEEN_CHECKPOINTS = 60


@contextmanager
def only_writer(output: Path) -> Iterator[None]:
    """Refuse any other run with this output. However the process ends, its lock ends with it."""
    from filelock import FileLock, Timeout

    real = Path(os.path.realpath(output))
    name = f".lessonlib-{zlib.crc32(os.fsencode(real.name)):08x}.lock"
    lock = (real if real.is_dir() else real.parent) / name
    try:
        held = FileLock(lock).acquire(blocking=False)
    except Timeout:
        raise OSError(
            f"another run is writing {output}; wait for it, or choose another name"
        ) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


def refuse_to_replace_a_run(output: Path) -> None:
    raise ValueError(
        f"{output} holds a run that is not finished; add --resume to go on with it, or delete it "
        "to start afresh"
    )


class Checkpoints:
    """Calls `write` to save a run at `output`, and tells `note` what a user should know.

    An earlier model gives way only to a finished one, so until then it is kept under another name.
    """

    def __init__(
        self,
        output: Path,
        write: Callable[[], object],
        note: Callable[[str], object],
        *,
        has_earlier: bool,
        resuming: bool,
    ) -> None:
        self._output, self._write, self._note = output, write, note
        self._must_set_aside, self._holds_this_run = has_earlier and not resuming, resuming
        self._set_aside: Path | None = None
        self._last_saved = time.monotonic()

    def save_now_and_then(self) -> None:
        if time.monotonic() - self._last_saved >= SECONDS_BETWEEN_CHECKPOINTS:
            try:
                self._save_beside_earlier()
            except (OSError, ValueError) as error:  # NaN is refused, and the next step reports it
                warnings.warn(f"{error}; training goes on", stacklevel=1)
            self._last_saved = time.monotonic()

    @signals_wait()
    def save_finished(self, has_learned: bool) -> None:
        # A folder is not replaced in one step, and an untrained copy is no match for any model.
        if self._output.is_dir() or not has_learned:
            self._set_earlier_aside()
        try:
            self._write()
            if has_learned and self._set_aside is not None:
                _remove(self._set_aside)
                self._set_aside = None
        finally:
            self._name_earlier()

    @signals_wait()
    def save_stopped(self, done: int, steps: int) -> None:
        self._save_beside_earlier()
        self._note(
            f"Saved step {done:,} of {steps:,} as {self._output}; to go on, run the same command "
            "with --resume"
        )

    def save_diverged(self, has_learned: bool) -> None:
        if self._holds_this_run or (has_learned and not self._must_set_aside):
            self._save_beside_earlier()
            self._note(f"Saved the last good model as {self._output}")

    @signals_wait()
    def _save_beside_earlier(self) -> None:
        if self._must_set_aside:
            self._set_earlier_aside()
            self._name_earlier()
        self._write()
        self._holds_this_run = True

    def _set_earlier_aside(self) -> None:
        if self._must_set_aside:
            self._set_aside, self._must_set_aside = _copy_aside(self._output), False

    def _name_earlier(self) -> None:
        if self._set_aside is not None:
            self._note(f"The model that was in {self._output} is now in {self._set_aside}")


def _copy_aside(output: Path) -> Path:
    is_folder = output.is_dir()
    output = output.resolve() if output.name in ("", "..") else output
    stem, suffix = (output.name, "") if is_folder else (output.stem, output.suffix)
    names = (output.with_name(f"{stem}.earlier{n or ''}{suffix}") for n in count())
    aside = next(name for name in names if not name.exists())
    copies = {output: aside}
    if is_folder:
        aside.mkdir()
        copies = {path: aside / path.name for path in output.glob("[!.]*") if path.is_file()}
    try:
        for source, target in copies.items():
            with source.open("rb") as earlier, replacing(target) as file:
                shutil.copyfileobj(earlier, file)
    except OSError:
        _remove(aside)  # it would pass for a whole copy
        raise
    return aside


def _remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        (shutil.rmtree if path.is_dir() else os.unlink)(path)
