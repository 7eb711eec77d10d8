"""One direction of the axes: its limits, ticks and label, by matplotlib's rules."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import date, timedelta
from typing import Any

import numpy as np

from ._unknown import MOST_TICKS, Unknown, refuse, refuse_options
from .artist import Floats, Part, Record, floats, full_names, listed
from .rcsetup import rcParams
from .scale import Scale
from .text import Text, degrees
from .ticker import Formatter, Locator, StrMethodFormatter


@dataclass
class View:
    """All that shared axes have in common."""

    scale: Scale = field(default_factory=Scale)
    limits: tuple[float, float] = (0.0, 1.0)
    #: Whether the limits follow the data, and whether they have yet to catch up with it.
    follows: bool = True
    behind: bool = False
    data: list[Floats] = field(default_factory=list)
    #: Values that a margin does not cross, such as the foot of a bar.
    stops: list[float] = field(default_factory=list)
    categories: dict[str, int] = field(default_factory=dict)
    ticks: Floats | Locator | None = None
    labels: list[str] | Formatter | None = None


class Axis(Part):
    _called = "an axis"

    def __init__(self, name: str, shared: "Axis | None" = None) -> None:
        self._view: View = shared._view if shared else View()
        self._margin = rcParams[f"axes.{name}margin"]
        self.label = Text()
        self._look: Record = {"grid": bool(rcParams["axes.grid"]), "size": rcParams["font.size"]}
        self._look |= {"rotation": 0, "ha": "center", "visible": True}
        self._look |= {"marked": True, "numbered": True}

    def _numbers(self, values: Any) -> Floats:
        """Words are numbered in the order in which they first appear."""
        is_lazy = isinstance(values, Iterable) and not isinstance(values, str | np.ndarray)
        array = np.asanyarray(list(values) if is_lazy else values)
        if array.dtype.kind in "mM" or (array.size and isinstance(array.flat[0], date | timedelta)):
            refuse("dates and times")
            return np.zeros(array.shape)
        if array.dtype.kind != "U":
            return floats(array)
        known = self._view.categories
        numbers = [known.setdefault(str(word), len(known)) for word in array.flat]
        return floats(numbers).reshape(array.shape)

    def _include(self, values: Any, stops: Iterable[float] = (), rescale: bool = True) -> None:
        self._view.data.append(floats(values).ravel())
        self._view.stops.extend(stops)
        self._view.behind |= rescale

    def _limits(self) -> tuple[float, float]:
        view = self._view
        if view.behind and view.follows:
            low, high = self._around_data()
            view.limits = (high, low) if view.limits[0] > view.limits[1] else (low, high)
        view.behind = False
        return view.limits

    def _around_data(self) -> tuple[float, float]:
        scale, stops = self._view.scale, floats(self._view.stops)
        data = np.concatenate([np.zeros(0), *self._view.data])
        data = data[np.isfinite(data)]
        if scale.name == "log":
            data, stops = data[data > 0], stops[stops > 0]
        if not data.size:
            data = floats([1, 10] if scale.name == "log" else [0])
        low, high = scale.widen(data.min(), data.max())
        ends = scale.forward(floats([low, high]))
        wide = scale.back(ends + self._margin * np.ptp(ends) * floats([-1, 1]))
        near = 1e-5 * (high - low)
        return (
            float(stops[stops <= low + near].max(initial=wide[0])),
            float(stops[stops >= high - near].min(initial=wide[1])),
        )

    def _set_limits(self, first: Any = None, last: Any = None) -> tuple[float, float]:
        if last is None and np.ndim(first):
            first, last = first
        view, limits = self._view, list(self._limits())
        for at, given in enumerate([first, last]):
            if given is not None:
                limit = float(self._numbers(given))
                if not np.isfinite(limit):
                    raise ValueError("Axis limits cannot be NaN or Inf")
                if limit > 0 or view.scale.name != "log":
                    limits[at] = limit
        view.limits, view.follows = view.scale.widen(*limits), False
        return view.limits

    def _set_scale(self, value: str, **options: float) -> None:
        if value not in ("linear", "log", "symlog"):
            return refuse(f"the scale {value!r:.40}")
        known = {name: options.pop(name) for name in asdict(Scale()) if name in options}
        refuse_options("set_scale", options)
        view = self._view
        view.scale = Scale(value, **{name: float(each) for name, each in known.items()})
        view.ticks = view.labels = None
        view.behind = True
        if value == "log" and not view.follows and min(view.limits) <= 0:
            low, high = self._around_data()
            first, last = view.limits if max(view.limits) > 0 else (low, high)
            view.limits = view.scale.widen(first if first > 0 else low, last if last > 0 else low)
        return None

    def _set_margin(self, margin: float) -> None:
        self._margin, self._view.behind = margin, True

    def set_inverted(self, inverted: bool) -> None:
        low, high = sorted(self._limits())
        self._view.limits = (high, low) if inverted else (low, high)

    def get_inverted(self) -> bool:
        return self._limits()[0] > self._limits()[1]

    def set_visible(self, visible: bool) -> None:
        self._look["visible"] = bool(visible)

    def grid(self, visible: bool | None = None, which: str = "major", **look: object) -> None:
        if which != "minor":
            toggled = bool(look) or not self._look["grid"]
            self._look["grid"] = toggled if visible is None else bool(visible)

    def set_label_text(self, label: object, **_: object) -> Text:
        self.label.set_text("" if label is None else label)
        return self.label

    def set_ticks(self, ticks: Any, labels: Any = None, minor: bool = False, **font: Any) -> None:
        if minor:
            return refuse("minor ticks") if len(ticks) else None
        view, inverted = self._view, self.get_inverted()
        view.ticks = self._numbers(ticks)
        reach = [*view.limits, *(view.ticks[view.ticks > 0] if self._is_log() else view.ticks)]
        view.limits = (float(min(reach)), float(max(reach)))
        self.set_inverted(inverted)
        return None if labels is None else self.set_ticklabels(labels, **font)

    def _is_log(self) -> bool:
        return self._view.scale.name == "log"

    def set_ticklabels(self, labels: Iterable[object], **font: Any) -> None:
        texts, ticks = [str(label) for label in labels], self._view.ticks
        if texts and not isinstance(ticks, np.ndarray):
            if len(texts) != len(self._view.categories):
                return refuse("tick labels without their ticks")
        elif texts and isinstance(ticks, np.ndarray) and len(texts) != len(ticks):
            raise ValueError(f"there are {len(ticks)} ticks, but {len(texts)} labels")
        self._view.labels = texts
        return self._set_font(**font)

    def _set_font(self, **font: Any) -> None:
        font = full_names(font)
        self._look["ha"] = str(font.get("ha", self._look["ha"]))
        self.set_tick_params(rotation=font.get("rotation"), labelsize=font.get("size"))

    def set_major_locator(self, locator: Locator) -> None:
        if not isinstance(locator, Unknown):
            self._view.ticks = locator
        else:
            locator(0, 0, 0)  # which refuses it

    def set_major_formatter(self, formatter: str | Formatter) -> None:
        is_text = isinstance(formatter, str)
        self._view.labels = StrMethodFormatter(str(formatter)) if is_text else formatter  # type: ignore[assignment]

    def set_tick_params(self, which: str = "major", **options: Any) -> None:
        """The other options, such as colours and sides, do not change what the ticks say."""
        for name, value in full_names(options).items() if which != "minor" else ():
            if name in ("rotation", "labelrotation"):
                self._look["rotation"] = degrees(value)
            elif name == "labelsize":
                self._look["size"] = Text(size=value).get_size()
            elif name in ("length", "bottom", "left"):
                self._look["marked"] = bool(value)
            elif name in ("labelbottom", "labelleft"):
                self._look["numbered"] = bool(value or options.keys() & {"labeltop", "labelright"})

    def _ticks(self, room: int) -> tuple[Floats, list[str]]:
        view, (low, high) = self._view, sorted(self._limits())
        if isinstance(view.ticks, np.ndarray):
            ticks = view.ticks
        elif view.ticks is None and view.categories:
            ticks = floats(range(len(view.categories)))
        else:
            ticks = (view.ticks or view.scale.ticks)(low, high, room)
        if callable(view.labels):
            return ticks, [str(view.labels(tick, at)) for at, tick in enumerate(ticks)]
        if view.labels is not None:
            return ticks, (view.labels + [""] * len(ticks))[: len(ticks)]
        if view.categories:
            words: dict[float, str] = {number: word for word, number in view.categories.items()}
            return ticks, [words.get(tick, "") for tick in ticks]
        return ticks, view.scale.labels(ticks)

    def _record(self, room: int) -> Record:
        """`room` is the number of gaps between ticks that would fit."""
        ticks, labels = self._ticks(room)
        low, high = sorted(self._limits())
        near = 1e-9 * (high - low)
        shown = np.flatnonzero((low - near <= ticks) & (ticks <= high + near))
        if len(shown) > MOST_TICKS:
            refuse(f"more than {MOST_TICKS:,} ticks on an axis")
        return self._look | {
            "label": self.label.get_text(),
            "scale": asdict(self._view.scale),
            "limits": listed(self._limits()),
            "ticks": listed(ticks[shown]),
            "labels": [labels[at] for at in shown],
        }
