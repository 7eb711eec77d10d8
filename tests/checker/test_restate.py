import os
import re
from pathlib import Path

import nbformat
import pytest

from lessonlib.sphinxext.read.page import Edit
from lessonlib.sphinxext.report.restate import rewrite
from tests.building import FRONT, cell, expect

# «old→new» marks what restating must change.
PAGE = (
    FRONT
    + cell("p = 0.49024\nprint('p', p)\nprint('fixed', 1 / 3)")
    + expect("p   «0.48→0.49»\nfixed 0.333")
    + "Café 😀 {stated}`«48.0%→49.0%» <p>`, {stated}`0.5 <p>` and\t{stated}`«48.0%→49.0%» <p>`.  \n"
    + "`` {stated}`48.0% <p>` `` $\\stated{«0.100→0.490»}{p}$ {stated}`[1,\n«0.1→0.5»] <1, p>`\n\n"
    + cell("print('a')\nprint('b')")
    + "- In a list:\n\n  ```{expect}\n  a\n«→  b\n»  ```\n\n"
    + cell("from IPython.display import HTML\nHTML('<hr>')")
    + cell("print('c')")
    + "> ```{expect}\n«→> c\n»> ```\n\n"
    + cell("print('d')")
    + "1. ```{expect}\n«→   d\n»   ```\n\n"
    + cell("n = 1")
    + "::::{tab-set}\n:::{tab-item} {stated}`«0→1» <n>`\nOne\n:::\n::::\n\n"
    + cell("n = 2")
    + "{stated}`«0→2» <n>` {stated}`2.30 ± 1% <n + 0.3>` {stated}`«?→0.667» <n / 3>`\n\n"
    + cell("print('```', n)").rstrip()
    + "«→\n\n````{expect}\n``` 2\n````»\n\n"
    + cell("print(7)")
    + "```{expect}\n«→7\n»```\n\nNo final newline"
)


def version(index):
    pieces = PAGE.replace("»", "«").split("«")
    pieces[1::2] = [piece.split("→")[index] for piece in pieces[1::2]]
    return "".join(pieces)


def notebook(stated, block=None):
    """As Jupyter saves it."""
    markdown, code = nbformat.v4.new_markdown_cell, nbformat.v4.new_code_cell
    cells = [markdown("# Café"), code("n = 2\nprint(n)"), *([markdown(block)] if block else [])]
    cells += [code("print(n + 1)"), markdown(stated)]
    return nbformat.writes(nbformat.v4.new_notebook(cells=cells)) + "\n"


def test_restating_changes_only_what_differs_however_the_file_was_saved(project):
    project.configure(
        extensions=["myst_nb", "lessonlib.sphinxext", "sphinx_design"], stated_strict=True
    )
    savers = {
        "unix": str.encode,
        "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        "mixed": lambda text: text.replace("\n", "\r\n", 5).encode(),
    }
    for name, save in savers.items():
        project.write(f"{name}.md", save(version(0))).chmod(0o640)
    prose = '```{expect}\n%s\n```\n\n"It" is {stated}`%s <n>`, or $\\stated{%s}{n / 4}$.'
    book = project.write("book.ipynb", notebook(prose % (9, "?", "0.9")))
    right = project.write("right.md", version(1))
    untouched = right.stat().st_mtime_ns

    build = project.build("-W", builder="restate")
    assert build.status == 0, build.log
    for name, save in savers.items():
        assert (project.docs / f"{name}.md").read_bytes() == save(version(1))
        assert (project.docs / f"{name}.md").stat().st_mode & 0o777 == 0o640
    mended = notebook(prose % (3, 2, "0.5"), "```{expect}\n2\n```")
    assert re.sub('"id": .*', "", book.read_text()) == re.sub('"id": .*', "", mended)
    assert right.stat().st_mtime_ns == untouched
    assert not list(project.docs.glob(".*"))
    again = project.build("-W")
    assert (again.status, again.ran) == (0, [])


def test_what_only_the_author_can_mend_is_left_and_still_fails(project):
    text = FRONT + "{stated}`less than 1 <1 + 1>` {stated}`[1] <1, 2>` {stated}`N <1 + 2>`\n"
    # The second, written out, would read as the literal "a" and the expression `b> c <texts[1]`.
    text += cell("texts = ['<b>x</b>', 'a <b> c']")
    text += "{stated}`<b>Y</b> <texts[0]>` {stated}`<b> <texts[1]>`"
    page = project.write("page.md", text.replace("N", "4"))
    build = project.build(builder="restate")
    assert (build.status, len(build.errors)) == (1, 3)
    assert re.match("stated <b>, computed a <b> c.*Write it in quotes", build.errors[-1][2])
    assert page.read_text() == text.replace("N", "3").replace("Y", "x")


def test_an_edit_that_no_longer_fits_changes_nothing(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("one two")
    assert not rewrite(page, {Edit(4, "two", "2"), Edit(0, "six", "6")}, "utf-8")
    assert page.read_text() == "one two"


def test_a_failed_write_leaves_the_page_whole(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("no space left")

    page = tmp_path / "page.md"
    page.write_text("one two")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        rewrite(page, {Edit(4, "two", "2")}, "utf-8")
    assert [(path, path.read_text()) for path in Path(tmp_path).iterdir()] == [(page, "one two")]
