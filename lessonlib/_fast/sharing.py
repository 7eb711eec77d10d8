"""Running a layer once for the tokens that several rows start with, and not at all for padding.

A token's vector depends only on the tokens up to it. So rows that start alike, as conversations
with one system message do, have equal vectors there, and their gradients can be added up early.
"""

# Without this, the annotations of the inner functions would be evaluated at every step.
from __future__ import annotations

import copy
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lessonlib._arguments import Floats, Ints
from lessonlib._fast.layers import Arrays, Backward, Layer, add_by_id, rows

Net = TypeVar("Net", bound=Any)

# With fewer tokens times the square of the width, finding the repeats costs more than it saves.
_WORTH_SHARING = 2**22


class Distinct:
    """The distinct tokens of rows of `ids`, up to each row's last True in `at`."""

    def __init__(self, ids: Ints, at: NDArray[np.bool_]) -> None:
        places = np.arange(ids.size).reshape(ids.shape)
        # Once the rows are sorted, those with a common start are neighbours.
        order, first_copy = np.lexsort(ids.T[::-1]), places.copy()
        for above, row in pairwise(order):
            same = np.logical_and.accumulate(ids[row] == ids[above])
            first_copy[row, same] = first_copy[above, same]
        #: The place of each distinct token.
        self.kept = np.unique(first_copy[_up_to_last(at)])
        # Padding may take any token's vector, as nothing that is scored reads it.
        self._index = np.searchsorted(self.kept, first_copy).clip(max=len(self.kept) - 1)
        has_gradient = _up_to_last(at | np.isin(places, self.kept))
        copied = (has_gradient & (first_copy != places)).sum(axis=1)
        self._copies = [(row, n) for row, n in enumerate(copied.tolist()) if n]

    def once(self, layer: Layer) -> Layer:
        """`layer`, which treats each vector by itself, on the distinct ones alone."""

        def forward(x: Floats) -> tuple[Floats, Backward]:
            shape, (y, layer_back) = x.shape, layer(rows(x)[self.kept])

            def back(d_y: Floats) -> tuple[Floats, Arrays]:
                totals = rows(d_y)[self.kept]
                for row, n in self._copies:
                    totals[self._index[row, :n]] += d_y[row, :n]
                d_x = np.zeros(shape, totals.dtype)
                rows(d_x)[self.kept], gradients = layer_back(totals)
                return d_x, gradients

            return y.take(self._index, axis=0), back

        return forward


def sharing_first_qkv(network: Net, ids: Ints) -> Net:
    """A transformer that computes its first block's queries, keys and values once for each ID.

    Unless positions are added to the embeddings, those depend on the ID alone.
    """
    if network.design.positions == "learned" or ids.size * network.width**2 < _WORTH_SHARING:
        return network

    def linear(name: str) -> Layer:
        layer: Layer = network.linear(name)
        return _once_an_id(ids, layer) if name == "block0.qkv" else layer

    sharing = copy.copy(network)
    sharing.linear = linear
    return sharing


def _once_an_id(ids: Ints, layer: Layer) -> Layer:
    """`layer` on the first place of each ID, which also gets the gradient of its other places."""
    _, firsts, index = np.unique(ids.ravel(), return_index=True, return_inverse=True)
    repeats = np.flatnonzero(firsts[index] != np.arange(ids.size))

    def forward(x: Floats) -> tuple[Floats, Backward]:
        distinct = rows(x).take(firsts, axis=0)
        if (distinct.take(index, axis=0) != rows(x)).any():  # an edit has set the places apart
            return layer(x)
        y, layer_back = layer(distinct)

        def back(d_y: Floats) -> tuple[Floats, Arrays]:
            totals = rows(d_y).take(firsts, axis=0)
            add_by_id(totals, index[repeats], rows(d_y).take(repeats, axis=0))
            d_x = np.zeros(x.shape, totals.dtype)
            rows(d_x)[firsts], gradients = layer_back(totals)
            return d_x, gradients

        return y.take(index.reshape(ids.shape), axis=0), back

    return forward


def _up_to_last(marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.logical_or.accumulate(marks[:, ::-1], axis=1)[:, ::-1]
