"""The contexts of `lessonlib.text.Corpus.rows`, built only for the rows that are asked for."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lessonlib._arguments import Ints


def contexts_of(targets: Ints, positions: Ints, bos: int, length: int) -> Callable[[Ints], Ints]:
    ids = np.pad(targets.astype(np.min_scalar_type(bos)), (length, 0))
    windows, steps_back = sliding_window_view(ids, length), np.arange(length, 0, -1)

    def of_rows(rows: Ints) -> Ints:
        contexts: Ints = windows[rows]
        contexts[positions[rows, None] < steps_back] = bos
        return contexts

    return of_rows
