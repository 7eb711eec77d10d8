"""What the stand-in cannot draw. The cell still runs to its end, as later cells may need it."""

from collections.abc import Callable, Iterator, Mapping

#: For one cell. Past these, a page would stop answering while it drew.
MOST_FIGURES, MOST_TICKS, MOST_SHAPES = 20, 1_000, 20_000
MOST_IN_LINES, MOST_IN_IMAGES = 50_000, 500_000
#: What the running cell has asked for in vain, in order and once each.
refused: dict[str, None] = {}
#: How its figures differ from matplotlib's, where that need not cost the whole figure.
remarks: dict[str, None] = {}


def refuse(what: str) -> None:
    refused[what] = None


def refuse_options(call: str, options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if value is not None:
            refuse(f"{call}({name}=…)")


def too_many(shapes: int) -> bool:
    if shapes > MOST_SHAPES:
        refuse(f"more than {MOST_SHAPES:,} points, bars or cells")
    return shapes > MOST_SHAPES


class Unknown:
    """A name that the stand-in lacks, or whatever comes of using one. Only its first use counts."""

    def __init__(self, name: str, counted: bool = False) -> None:
        self._name, self._counted = name, counted

    def _use(self, how: str = "") -> "Unknown":
        if not (self._counted and refused):
            refuse(self._name + how * (not self._counted))
        return Unknown(self._name + how * (not self._counted), counted=True)

    def __call__(self, *_: object, **__: object) -> "Unknown":
        return self._use("()")

    def __getattr__(self, name: str) -> "Unknown":
        if name.startswith(("_", "pytest")):  # NumPy, pickle and pytest ask for optional ones
            raise AttributeError(name)
        return self if self._counted else Unknown(f"{self._name}.{name}")

    def __getitem__(self, _: object) -> "Unknown":
        return self._use()

    def __setitem__(self, *_: object) -> None:
        self._use()

    def __iter__(self) -> Iterator["Unknown"]:
        yield self._use()  # as in: line, = ax.loglog(...)

    def __repr__(self) -> str:
        return self._name


def module_getattr(module: str) -> Callable[[str], Unknown]:
    """A module's ``__getattr__``, so that any name can be imported from it."""
    return Unknown(module).__getattr__
