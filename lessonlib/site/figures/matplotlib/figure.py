"""A grid of axes, with what they share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._unknown import Unknown, module_getattr, refuse, refuse_options, remarks
from .artist import Artist, Record, floats
from .axes import Axes
from .axis import Axis
from .collections import Mappable
from .legend import Legend
from .rcsetup import rcParams
from .text import Text

__getattr__ = module_getattr("matplotlib.figure")

_POINTS_PER_INCH = 72


class Colorbar(Artist):
    _called = "a colour bar"

    def __init__(self, mappable: Mappable, beside: list[Axes]) -> None:
        super().__init__()
        self._mappable, self._beside, self._axis = mappable, beside, Axis("y")

    def set_ticks(self, ticks: Any, labels: Any = None) -> None:
        self._axis.set_ticks(ticks, labels)

    def _record(self) -> Record:
        self._axis._set_limits(self._mappable.get_clim())
        self._axis.set_label_text(self.get_label())
        rows, columns = zip(*(ax._place for ax in self._beside), strict=True)
        place = {"rows": [min(rows), max(rows)], "column": max(columns)}
        return place | {"shading": self._mappable._shading(), "axis": self._axis._record(5)}


class Figure(Artist):
    _called = "figure"

    def __init__(
        self,
        figsize: Sequence[float] | None = None,
        *,
        dpi: object = None,
        layout: object = None,
        constrained_layout: object = None,
        tight_layout: object = None,
        **others: object,
    ) -> None:
        super().__init__()
        refuse_options("figure", others)
        self.set_size_inches(rcParams["figure.figsize"] if figsize is None else figsize)
        self.axes: list[Axes] = []
        self._current: Axes | None = None
        self._widths, self._heights = [1.0], [1.0]
        self._texts = {name: Text() for name in ("title", "xlabel", "ylabel")}
        self._legend: Legend | None = None
        self._colorbars: list[Colorbar] = []

    def set_size_inches(self, w: Any, h: float | None = None) -> None:
        self._size = floats(w if h is None else [w, h]) * _POINTS_PER_INCH
        if self._size.shape != (2,) or not (np.isfinite(self._size) & (self._size > 0)).all():
            raise ValueError("a figure's size must be two positive numbers")

    def subplots(
        self,
        nrows: int = 1,
        ncols: int = 1,
        *,
        sharex: bool | str = False,
        sharey: bool | str = False,
        squeeze: bool = True,
        width_ratios: Sequence[float] | None = None,
        height_ratios: Sequence[float] | None = None,
    ) -> Any:
        grid: Any = np.empty((nrows, ncols), dtype=object)
        for row, column in np.ndindex(nrows, ncols):
            first = {True: (0, 0), "all": (0, 0), "row": (row, 0), "col": (0, column)}
            x, y = (grid[first[how]] if how in first else None for how in (sharex, sharey))
            ax = self.add_subplot(nrows, ncols, row * ncols + column + 1, sharex=x, sharey=y)
            ax.tick_params(
                labelbottom=sharex not in (True, "all", "col") or row == nrows - 1,
                labelleft=sharey not in (True, "all", "row") or column == 0,
            )
            grid[row, column] = ax
        for ratios, given in (self._widths, width_ratios), (self._heights, height_ratios):
            if given is not None and len(given) != len(ratios):
                raise ValueError("there must be one ratio for each row or column")
            ratios[:] = ratios if given is None else map(float, given)
        return grid.squeeze()[()] if squeeze else grid

    def add_subplot(
        self, *place: Any, sharex: Axes | None = None, sharey: Axes | None = None, **options: Any
    ) -> Axes:
        if not all(isinstance(number, int | np.integer) for number in place):
            refuse("axes that span several places")
            place = ()
        rows, columns, number = place if place[1:] else map(int, str(*place or [111]))
        if not 1 <= number <= rows * columns:
            raise ValueError(f"num must be from 1 to {rows * columns}, not {number}")
        if not self.axes:
            self._widths, self._heights = [1.0] * columns, [1.0] * rows
        ax = Axes(self, divmod(int(number) - 1, int(columns)), sharex, sharey)
        if (rows, columns) != (len(self._heights), len(self._widths)):
            refuse("axes on different grids")
        elif any(other._place == ax._place for other in self.axes):
            refuse("axes on top of each other")
        ax.set(**options)
        self.axes.append(ax)
        self._current = ax
        return ax

    def gca(self) -> Axes:
        return self._current or self.add_subplot()

    def _label(self, name: str, text: object) -> Text:
        self._texts[name].set_text(text)
        return self._texts[name]

    def suptitle(self, t: object, **_: object) -> Text:
        return self._label("title", t)

    def supxlabel(self, t: object, **_: object) -> Text:
        return self._label("xlabel", t)

    def supylabel(self, t: object, **_: object) -> Text:
        return self._label("ylabel", t)

    def legend(self, *given: Any, **options: Any) -> Legend:
        self._legend = Legend(
            [each for ax in self.axes for each in ax._handles()], *given, **options
        )
        return self._legend

    def colorbar(
        self, mappable: Any, *, ax: Any = None, label: str = "", ticks: Any = None, **options: Any
    ) -> Any:
        """The page chooses its size and side."""
        refuse_options("colorbar", {k: options.get(k) for k in ("cax", "format", "boundaries")})
        if not isinstance(mappable, Mappable):
            return Unknown("colorbar()", counted=True)()
        owners = [each for each in self.axes if mappable in each._marks] or self.axes
        bar = Colorbar(mappable, owners if ax is None else list(np.ravel(ax)))
        bar.set(label=label, ticks=ticks)
        self._colorbars.append(bar)
        return bar

    def savefig(self, *_: object, **__: object) -> None:
        remarks["savefig() writes no file in the page."] = None

    def tight_layout(self, **_: object) -> None:
        """The page lays a figure out."""

    subplots_adjust = show = tight_layout

    def _record(self) -> Record:
        widths = self._size[0] * floats(self._widths) / sum(self._widths)
        heights = self._size[1] * floats(self._heights) / sum(self._heights)
        return {name: text.get_text() for name, text in self._texts.items()} | {
            "widths": widths.tolist(),
            "heights": heights.tolist(),
            "panels": [
                ax._record(widths[ax._place[1]], heights[ax._place[0]])
                for ax in self.axes
                if ax.get_visible()
            ],
            "legend": self._legend and self._legend._record(),
            "colorbars": [bar._record() for bar in self._colorbars],
        }
