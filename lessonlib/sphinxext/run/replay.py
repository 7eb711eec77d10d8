"""One run of a page: replayed from its record while the steps are the same, and else made anew."""

import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any

from lessonlib.sphinxext.run.kernel import Kernel
from lessonlib.sphinxext.run.progress import Progress
from lessonlib.sphinxext.run.store import Shelf
from lessonlib.stated import Cell, Record, Result, Step


class Run:
    """Only parsing shows what the steps are, so they arrive one at a time."""

    def __init__(
        self, shelf: Shelf, key: str, start_kernel: Callable[[], Kernel], progress: Progress
    ) -> None:
        self._shelf, self._key, self._start_kernel = shelf, key, start_kernel
        self._progress = progress
        self.stored = shelf.load(key)
        self.record = replace(self.stored or Record(), steps=[], results=[])
        #: The facts that the run learned, as it left them.
        self.inputs = dict(self.record.facts)
        #: Whether a kernel has just done what the watch cannot follow, and so may have written.
        self.wrote_unseen = False
        self._given: list[Result] = []
        self._kernel: Kernel | None = None
        if self.stored is None:
            self._start()

    @property
    def overtaken(self) -> bool:
        """Whether a result has changed since it was given out."""
        return self._given != self.record.results

    def take(self, step: Step) -> Result:
        """A copy of the next step's result. Nothing may follow one that has a fault."""
        steps, results = self.record.steps, self.record.results
        steps.append(step)
        if self.stored and not self._kernel and steps == self.stored.steps[: len(steps)]:
            results.append(self.stored.results[len(results)])
        else:
            kernel = self._kernel or self._start()
            for pending in steps[len(results) :]:
                self._progress.cell += isinstance(pending, Cell)
                results.append(kernel.take(pending))
                if results[-1].fault:
                    break
        self._given.append(deepcopy(results[-1]))
        return deepcopy(results[-1])

    def finish(self, vouched_for: bool) -> dict[str, Any]:
        """Keep the record if nothing went wrong, and return what it adds to the notebook."""
        record = self.record
        if self._kernel:
            record.metadata = self._kernel.metadata()
            record.facts, self.inputs, opened = self._kernel.finish()
            record.opened, self.wrote_unseen = None if vouched_for else opened, bool(opened)
            record.seconds = time.perf_counter() - self._started
            # An error may have a cause that passes, such as a lack of memory.
            errors = ("error" in answer for result in record.results for answer in result.answers)
            if not any(result.fault for result in record.results) and not any(errors):
                self._shelf.save(self._key, record)
        return record.metadata

    def close(self) -> None:
        self._progress.stop()
        if self._kernel:
            self._kernel.close()

    def _start(self) -> Kernel:
        self._started = time.perf_counter()
        self._kernel = self._start_kernel()
        self._progress.start(self._shelf.seconds())
        self.record.results.clear()
        self.record.metadata = self._kernel.metadata()
        return self._kernel
