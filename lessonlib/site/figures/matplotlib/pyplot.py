"""The open figures, and the functions that act on the current one."""

import inspect
import json
import re
from typing import Any

import numpy as np

from lessonlib._palette import PALETTE

from ._unknown import (
    MOST_FIGURES,
    MOST_IN_IMAGES,
    MOST_IN_LINES,
    Unknown,
    refuse,
    refused,
    remarks,
    too_many,
)
from .artist import Part, Record
from .axes import Axes
from .collections import Mappable
from .figure import Figure
from .lines import Line2D
from .patches import Rectangle
from .rcsetup import rc_context, rcParams
from .ticker import MaxNLocator

__all__ = ["Axes", "Figure", "Line2D", "MaxNLocator", "Rectangle", "rcParams", "rc_context"]

_open: dict[object, Figure] = {}  # the current one is last
_to_show: list[Figure] = []

_OF_THE_AXES = {
    name: name
    for name in [*vars(Axes), "axis", "grid", "legend", "margins", "minorticks_off", "tick_params"]
    if not name.startswith("_")
} | {name: f"set_{name}" for name in ("title", "xlabel", "ylabel", "xscale", "yscale")}
_OF_THE_FIGURE = ("gca", "savefig", "subplots_adjust", "suptitle", "tight_layout")


def __getattr__(name: str) -> Any:
    if name in _OF_THE_AXES:
        return lambda *given, **options: getattr(gcf().gca(), _OF_THE_AXES[name])(*given, **options)
    if name in _OF_THE_FIGURE:
        return lambda *given, **options: getattr(gcf(), name)(*given, **options)
    return getattr(Unknown("plt"), name)


def get_backend() -> str:
    return "page"


def figure(num: object = None, figsize: Any = None, **options: Any) -> Figure:
    if num is None:
        num = max((key for key in _open if isinstance(key, int)), default=0) + 1
    num = next((key for key, each in _open.items() if each is num), num)
    if num not in _open:
        _open[num] = Figure(figsize, **options)
        _to_show.append(_open[num])
    _open[num] = _open.pop(num)
    return _open[num]


def gcf() -> Figure:
    return next(reversed(_open.values())) if _open else figure()


def sca(ax: Axes) -> None:
    figure(ax.figure)._current = ax


def subplots(nrows: int = 1, ncols: int = 1, **options: Any) -> tuple[Figure, Any]:
    names = inspect.signature(Figure.subplots).parameters.keys() & options.keys()
    grid = {name: options.pop(name) for name in names}
    made = figure(**options)
    return made, made.subplots(nrows, ncols, **grid)


def subplot(*place: Any, **options: Any) -> Axes:
    """Makes the axes at this place current, adding them if they are new."""
    current = gcf()
    shape = len(current._heights), len(current._widths)
    for ax in current.axes:
        numbers = (*shape, ax._place[0] * shape[1] + ax._place[1] + 1)
        if place in (numbers, (int("".join(map(str, numbers))),)):
            current._current = ax
            return ax
    return current.add_subplot(*place, **options)


def xlim(*limits: Any, **options: Any) -> Any:
    ax = gcf().gca()
    return ax.set_xlim(*limits, **options) if limits or options else ax.get_xlim()


def ylim(*limits: Any, **options: Any) -> Any:
    ax = gcf().gca()
    return ax.set_ylim(*limits, **options) if limits or options else ax.get_ylim()


def xticks(ticks: Any = None, labels: Any = None, **font: Any) -> None:
    _ticks(gcf().gca().xaxis, ticks, labels, **font)


def yticks(ticks: Any = None, labels: Any = None, **font: Any) -> None:
    _ticks(gcf().gca().yaxis, ticks, labels, **font)


def _ticks(axis: Any, ticks: Any, labels: Any, **font: Any) -> None:
    if ticks is not None:
        axis.set_ticks(ticks, labels, minor=font.get("minor", False))
    axis._set_font(**font)


def colorbar(mappable: Any = None, **options: Any) -> Any:
    current = gcf()
    found = [mark for ax in [*current.axes, current.gca()] for mark in ax._all(Mappable)]
    if mappable is None and not found and not refused:
        raise RuntimeError("No mappable was found to use for colorbar creation.")
    return current.colorbar(mappable or (found[-1] if found else None), **options)


def show(**_: object) -> None:
    """As in a notebook, what is drawn next starts a new figure."""
    _open.clear()


def close(fig: object = None) -> None:
    chosen = gcf() if fig is None and _open else fig
    for key, each in list(_open.items()):
        if chosen in ("all", key, each):
            _to_show.remove(_open.pop(key))


def is_artist(value: object) -> bool:
    """Whether this is part of a figure, or holds one, and so is not worth printing."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.flat)
    held = value[:10] if isinstance(value, list | tuple) else [value]
    return any(isinstance(each, Part | Unknown) for each in held)


def take_figures() -> list[Record]:
    """Ends a cell: the record of each figure that it made, or else one of what it cannot have."""
    records = []
    try:
        figures = [each for each in _to_show if each.axes]
        if len(figures) > MOST_FIGURES:
            refuse(f"more than {MOST_FIGURES} figures from one cell")
        elif not refused:
            _check_size([mark for each in figures for ax in each.axes for mark in ax._marks])
        if not refused:
            records = [each._record() | {"palette": PALETTE} for each in figures]
            text = json.dumps(records, allow_nan=False)
            if re.search(r'(?<!\\)\$[^"$]+(?<!\\)\$', text):
                remarks["TeX between dollar signs is not drawn, but shown as typed."] = None
            records = [each | {"remarks": list(remarks)} for each in json.loads(text)]
    except Exception as error:  # a reader's formatter runs here, and a property may hold anything
        refuse(f"a figure that raised {type(error).__name__}: {error}"[:200])
    if refused:
        records = [{"refused": list(refused)}]
    for each in (_open, _to_show, refused, remarks):
        each.clear()
    return records


def _check_size(marks: list[Any]) -> None:
    shapes = in_lines = in_images = 0
    for mark in marks:
        match mark._kind:
            case "image":
                in_images += mark._values.size
            case "mesh":
                shapes += mark._values.size
            case "points":
                shapes += mark._x.size
            case "line" | "area":
                in_lines += mark._x.size
                shapes += mark._x.size if mark._properties.get("marker") else 1
            case _:
                shapes += 1
    too_many(shapes)
    if in_lines > MOST_IN_LINES:
        refuse(f"lines through more than {MOST_IN_LINES:,} points")
    if in_images > MOST_IN_IMAGES:
        refuse(f"images of more than {MOST_IN_IMAGES:,} values")
