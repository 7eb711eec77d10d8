"""Incremental builds run what changed, nothing else, and never publish an old number."""

import os
import py_compile

import pytest

from tests.building import FRONT, cell, expect

USES_LIBRARY = FRONT + cell("import outer") + "It is {stated}`0.5 <outer.value()>`.\n"
ALONE = FRONT + cell("n = 2\nprint(n)") + expect("2") + "It is {stated}`2 <n>`.\n"


def put_back(path, text):
    """Change a file, but not its time."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_the_life_of_a_project(project):
    # The page imports this module only indirectly, lazily, and from outside the sources.
    library = project.write("../lib/inner.py", "VALUE = 0.5\n")
    project.write("outer.py", "def value():\n    import inner\n    return inner.VALUE\n")
    project.write("uses.md", USES_LIBRARY)
    project.write("alone.md", ALONE)

    def build(builder="html"):
        return project.build("-j", "auto", builder=builder, env={"PYTHONPATH": str(library.parent)})

    first = build()
    assert (first.status, first.ran) == (0, ["alone", "uses"])
    assert not list(project.root.rglob("__pycache__"))

    project.write("alone.md", ALONE.replace("`2", "`3").replace("}\n2", "}\n4") + "More words.\n")
    edited = build()
    assert (len(edited.errors), edited.ran) == (2, [])
    assert "Checked 2 values and 1 output" in edited.log

    # The same size and time as before, with bytecode to match: only the content tells.
    py_compile.compile(library)
    put_back(library, "VALUE = 0.7\n")
    project.write("alone.md", ALONE.replace("<n>", "<n + 0>"))
    for pages in (["alone", "uses"], []):
        broken = build()
        assert (broken.status, broken.ran) == (1, pages)
        assert "stated 0.5, computed 0.7" in broken.on("uses.md")[0][1]
        assert 'class="stated"' not in project.html("uses")

    restated = build("restate")
    assert (restated.status, restated.ran) == (0, [])
    project.write("alone.md", ALONE.replace("n = 2", "n = 1 + 1").replace("<n>", "<n + 0>"))
    mended = build()
    assert (mended.status, mended.ran) == (0, ["alone"])
    assert 'class="stated"' in project.html("uses")


@pytest.mark.site
def test_a_file_that_changes_during_the_build_is_noticed_in_that_build(project):
    project.configure(exclude_patterns=["parts"])
    project.write("inner.py", "VALUE = 1\n")
    project.write("a_reads.md", FRONT + "{stated}`1 <int(open('handed').read())>`\n")
    writes = "import inner, pathlib\npathlib.Path('handed').write_text(str(inner.VALUE));"
    project.write(
        "a_shells.md", FRONT + cell("lines = !cat handed") + "{stated}`1 <int(*lines)>`\n"
    )
    project.write("b_writes.md", FRONT + cell(writes) + "{given}`1`\n")
    part = project.write("parts/part.md", "{stated}`2 <1 + 1>`\n")
    include = "{given}`1`\n\n```{include} parts/part.md\n```\n\n"
    project.write("includes.md", FRONT + include)
    first = project.build()
    assert first.status == 0, first.log

    project.write("inner.py", "VALUE = 2\n")
    put_back(part, "{stated}`3 <1 + 1>`\n")
    project.write("parts/late.md", "{stated}`2 <1 + 1>`\n")
    edit = "import os\nos.system(\"echo '{stated}`4 <1 + 1>`' > parts/late.md\");"
    project.write("edits.md", FRONT + include.replace("part.md", "late.md") + cell(edit))
    assert [(name, message[:20]) for name, _, message in project.build().errors] == [
        ("a_reads.md", "stated 1, computed 2"),
        ("a_shells.md", "stated 1, computed 2"),
        ("late.md", "stated 4, computed 2"),
        ("part.md", "stated 3, computed 2"),
    ]


@pytest.mark.site
def test_every_copy_of_a_value_is_current_whichever_builder_ran_first(project):
    project.write("inner.py", "VALUE = 111\n")
    glues = cell("import inner, myst_nb\nmyst_nb.glue('n', inner.VALUE)")
    project.write("source.md", FRONT + glues + "(part)=\n## Of {stated}`111 <inner.VALUE>`\n")
    project.write("pastes.md", "# Pastes\n\n{glue:text}`source.md::n:d`\n")
    project.write("links.md", "# Links\n\n{ref}`part`\n")
    project.write("deleted.md", FRONT + "{stated}`2 <1 + 1>`\n")
    assert project.build("-W").status == 0

    project.write("inner.py", "VALUE = 222\n")
    (project.docs / "deleted.md").unlink()
    assert project.build(builder="restate").status == 0
    build = project.build("-W")
    assert (build.status, build.ran) == (0, [])
    for name in ("source", "pastes", "links", "index"):
        assert "222" in project.html(name)
        assert ">111<" not in project.html(name)
        assert "Of 111" not in project.html(name)
    assert not list(project.root.glob("_build/html/**/deleted*"))


def test_silencing_warnings_does_not_silence_a_failure(project):
    project.configure(suppress_warnings=["mystnb", "myst"])
    project.write("page.md", FRONT + "{stated}`3 <1 + 1>`\n")
    assert project.build("-Q").status == 1


@pytest.mark.slow
def test_the_force_mode_runs_a_page_whenever_it_is_read(project):
    project.configure(nb_execution_mode="force")
    for words in ("One.", "Two."):
        project.write("page.md", ALONE + words)
        assert project.build().ran == ["page"]
