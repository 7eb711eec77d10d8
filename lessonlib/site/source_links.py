"""The reference's links: from a docstring to a name, and to source code inside lessonlib."""

import re
from importlib import import_module
from inspect import isfunction

from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer

_SHORTENED_NAME = re.compile(r"(?<![:`])`~[\w.]+`")


def _module_of_class(app: Sphinx, module: str | None, name: str) -> str | None:
    """A cached property gives its module as functools, which viewcode would then publish."""
    owner, _, member = name.partition(".")
    if not (module and member):
        return None
    kind = getattr(import_module(module), owner)
    return str((method if isfunction(method := vars(kind).get(member)) else kind).__module__)


def _with_methods(app: Sphinx, module: str) -> tuple[str, dict[str, tuple[str, int, int]]] | None:
    """Some of `Transformer`'s methods are functions of other modules, and need its name there."""
    if not module.startswith("lessonlib.neural."):
        return None
    (source := ModuleAnalyzer.for_module(module)).find_tags()
    return source.code, {f"Transformer.{n}": tag for n, tag in source.tags.items()} | source.tags


def _link_shortened_names(
    app: Sphinx, kind: str, name: str, thing: object, options: object, lines: list[str]
) -> None:
    """A tilde asks for a link, but with no role it would be shown as code, tilde and all."""
    lines[:] = [_SHORTENED_NAME.sub(r":py:obj:\g<0>", line) for line in lines]


def register(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", _link_shortened_names)
    app.connect("viewcode-follow-imported", _module_of_class)
    app.connect("viewcode-find-source", _with_methods)
