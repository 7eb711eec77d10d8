"""Marks that hold many values, which a colour map may turn into colours."""

from typing import Any

import numpy as np

from ._unknown import module_getattr, remarks
from .artist import Floats, Mark, Record, listed
from .rcsetup import rcParams

__getattr__ = module_getattr("matplotlib.collections")

#: Those that the chart library has too, by the same name.
_COLOR_MAPS = {
    *("viridis", "plasma", "inferno", "magma", "cividis", "turbo", "gray"),
    *("Blues", "Greens", "Greys", "Oranges", "Purples", "Reds", "YlGnBu", "YlOrRd"),
    *("BrBG", "PiYG", "PRGn", "PuOr", "RdBu", "RdYlBu", "RdYlGn", "Spectral"),
}


class Mappable(Mark):
    def __init__(self, values: Floats | None, **defaults: Any) -> None:
        super().__init__(**defaults)
        self._values, self._cmap = values, rcParams["image.cmap"]
        finite = np.zeros(0) if values is None else values[np.isfinite(values)]
        self._clim = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)

    def get_clim(self) -> tuple[float, float]:
        return self._clim

    def set_clim(self, vmin: Any = None, vmax: float | None = None) -> None:
        low, high = vmin if np.ndim(vmin) else (vmin, vmax)
        self._clim = (
            self._clim[0] if low is None else float(low),
            self._clim[1] if high is None else float(high),
        )

    def set_vmin(self, vmin: float) -> None:
        self.set_clim(vmin=vmin)

    def set_vmax(self, vmax: float) -> None:
        self.set_clim(vmax=vmax)

    def set_cmap(self, cmap: object) -> None:
        self._cmap = str(cmap).rpartition(".")[2]  # plt.cm.Blues is unknown, but has its name
        if (name := self._cmap.removesuffix("_r")) not in _COLOR_MAPS:
            other = "RdBu" if name in ("coolwarm", "bwr", "seismic") else "viridis"
            other += "_r" * ((other == "RdBu") == (name == self._cmap))  # RdBu starts at red
            remarks[f"The colour map {self._cmap!r:.40} is drawn as {other!r}."] = None
            self._cmap = other

    def _shading(self) -> Record:
        self.set_cmap(self._cmap)
        return {"cmap": self._cmap, "limits": listed(self._clim)}


class PathCollection(Mappable):
    """The points of a scatter plot, with a colour each or else a value each."""

    _kind, _called = "points", "scatter()"

    def __init__(
        self, x: Floats, y: Floats, sizes: Floats, colors: list[str], values: Floats | None
    ) -> None:
        super().__init__(values, edgecolor=None, linewidth=1, marker="o")
        self._x, self._y, self._sizes, self._colors = x, y, sizes, colors

    def _data(self) -> Record:
        data = {"x": listed(self._x), "y": listed(self._y), "sizes": listed(self._sizes)}
        if self._values is None:
            return data | {"colors": self._colors}
        return data | {"values": listed(self._values), "shading": self._shading()}


class QuadMesh(Mappable):
    """A matrix of cells, whose edges are `x` and `y`."""

    _kind, _called = "mesh", "pcolormesh()"

    def __init__(self, x: Floats, y: Floats, values: Floats) -> None:
        super().__init__(values, edgecolor="none", linewidth=1)
        self._x, self._y = x, y

    def _data(self) -> Record:
        data = {"x": self._x, "y": self._y, "values": np.ravel(self._values)}  # type: ignore[arg-type]
        return {name: listed(each) for name, each in data.items()} | {"shading": self._shading()}


class AxesImage(QuadMesh):
    _kind, _called = "image", "imshow()"
