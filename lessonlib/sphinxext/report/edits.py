"""The changes to a page's text that would make it agree with its code."""

import re

from lessonlib.sphinxext.read.page import Edit
from lessonlib.sphinxext.read.source import Fence, Markup, macro_at
from lessonlib.stated import parse, split_claim
from lessonlib.stated.transcripts import lines_of


def to_literal(markup: Markup | None, value: object) -> Edit | None:
    if markup is None:
        return None
    if markup.kind == "math":
        old = macro_at(markup.text, 0)[0][0].strip()
        start = markup.text.index(old, len("\\stated{"))
    else:
        old = split_claim(markup.text)[0]
        start = markup.text.index(old)
    if not (new := parse(old).restated(value)):
        return None
    # In `a <b> c <x>`, the expression would seem to start at the b.
    if markup.kind != "math" and split_claim(markup.text.replace(old, new, 1))[0] != new:
        return None
    return Edit(markup.offset + start, old, new, markup.cell)


def to_block(markup: Markup | None, expected: str, mended: str) -> Edit | None:
    if markup is None:
        return None
    if re.search(r"(?m)^\s*(```|~~~|:::)", mended):  # it would close the block
        return None
    written, lines = markup.text.split("\n")[:-1], lines_of(expected)
    first = next((at for at, line in enumerate(written) if line.strip(" \t>")), 0)
    old = written[first : first + len(lines)]
    kept = dict(zip(lines, old, strict=False))
    new = [kept.get(line, (markup.margin + line).rstrip()) for line in mended.splitlines()]
    start = markup.offset + sum(len(line) + 1 for line in written[:first])
    before, after = ("".join(line + "\n" for line in block) for block in (old, new))
    return Edit(start, before, after, markup.cell)


def new_block(cell: Fence | int, printed: str) -> Edit:
    """An `expect` block, to go under a cell that has none. A notebook's is given by its index."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", printed))])
    block = "\n".join([f"{fence}{{expect}}", *lines_of(printed), fence])
    if isinstance(cell, Fence):
        return Edit(cell.end, "", f"\n\n{block}")
    return Edit(0, "", block, cell, adds_cell=True)
