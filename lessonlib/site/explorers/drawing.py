"""Fills an explorer's template. Each method of `View` has its counterpart in shared.js."""

from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup


class View:
    """Writes a value into markup together with its path, so that a script can replace it."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def text(self, *path: str | int, style: str = "") -> Markup:
        """The value as text. A number's `style` is a format such as ``.2f`` or ``.1%``."""
        value = self._find(path)
        if value is not None and style:
            value = format(value, f"z,{style}").replace("-", "−")
        span = Markup('<span {} data-style="{}">{}</span>')
        return span.format(_binding("text", path), style, "" if value is None else value)

    def level(self, *path: str | int) -> Markup:
        """Attributes that give the style sheet a value's size, as ``--v``, and its sign."""
        value = self._find(path) or 0
        attributes = Markup('{} style="--v: {:.4g}"{}')
        return attributes.format(_binding("level", path), abs(value), " data-minus" * (value < 0))

    def line(self, *path: str | int) -> Markup:
        """Attributes for a polyline in a unit square. The view's `places` are its x values."""
        pairs = zip(self._values["places"], self._find(path), strict=True)
        points = (f"{x:.4f},{1 - y:.4f}" for x, y in pairs)
        return Markup('{} points="{}"').format(_binding("line", path), " ".join(points))

    def when(self, *path: str | int) -> Markup:
        """Attributes that hide an element unless the value is true."""
        return _binding("when", path) + ("" if self._find(path) else " hidden")

    def flag(self, *path: str | int) -> Markup:
        """Attributes that highlight an element while the value is true."""
        return _binding("flag", path) + (" data-on" if self._find(path) else "")

    def _find(self, path: tuple[str | int, ...]) -> Any:
        """The value, or None past the end of a list: a drawing has room for its largest view."""
        value: Any = self._values[str(path[0])]
        for key in map(int, path[1:]):
            value = value[key] if value is not None and key < len(value) else None
        return value


def _binding(kind: str, path: tuple[str | int, ...]) -> Markup:
    return Markup('data-{}="{}"').format(kind, ".".join(map(str, path)))


def draw(template: Path, name: str, recording: dict[str, Any]) -> tuple[str, str]:
    """The opening view as HTML, with IDs that start with `name`, and as a line of text."""
    templates = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    view, explorer = recording["view"], templates.get_template(template.name)
    html = explorer.render(name=name, data=recording["data"], opening=view, view=View(view))
    page = BeautifulSoup(html, "html.parser")
    for hidden in page.select("[hidden]"):
        hidden.extract()
    for power in page.select("sup"):
        power.insert(0, "^")
    title, summary = (page.select(name)[0].text for name in (".explorer-title", ".summary"))
    return html, " ".join(f"{title.strip()}. {summary}".split())
