"""Which pages a second build replays, in real kernels. `test_watch` has the ways of reading."""

import re
import sqlite3
from contextlib import closing

import pytest

from lessonlib.sphinxext.run.store import read_checked
from tests.building import FRONT, Project, cell, expect, line_of

pytestmark = [pytest.mark.site, pytest.mark.xdist_group("closed")]

CLAIM = "{stated}`1 <int(n)>`\n"
READS = "n = open('data').read()"
VARIABLE = "import os; os.putenv('COURSE_N', '5'); n = os.environ['COURSE_N']"
DATABASE = "import sqlite3\n[[n]] = sqlite3.connect('the data.db').execute('select n from t')"


def listing(entries):
    return FRONT.replace("---\n#", f"stated_depends_on: {entries}\n---\n#")


# Each of these states 1, and by the last build computes 2.
STALE = {
    "variable": FRONT + cell(VARIABLE) + CLAIM,
    "expression": FRONT + "{stated}`1 <int(open('data').read())>`\n",
    "linked": FRONT.replace("---\n#", "orphan: true\n---\n#") + cell(READS) + CLAIM,
    "loads": FRONT + "```{code-cell}\n:load: code.py\n```\n\n" + CLAIM,
    "shell": FRONT + cell("pass") + cell("lines = !cat data\n[n] = lines") + CLAIM,
    "listed": listing("[the data.db, $COURSE_UNSET]") + cell(DATABASE) + CLAIM,
}
DRAWS = (
    FRONT
    # With no delay on its timer, matplotlib says that listing the fonts is slow.
    + cell("import threading as t\nt.Timer = lambda _, say, Timer=t.Timer: Timer(0, say)")
    + cell("import shutil, matplotlib.pyplot as plt\nplt.plot([1, 2]);")
    + cell("print(shutil.get_terminal_size().columns)")
    + expect("80")
)


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """A first build, one from another terminal, and one after the data has changed."""
    project = Project(tmp_path_factory.mktemp("closed"))
    for name, text in {**STALE, "draws": DRAWS}.items():
        if name != "linked":
            project.write(f"{name}.md", text)
    for n in "12":
        project.write(f"../v{n}/linked.md", STALE["linked"])
        project.write(f"../v{n}/data", n)
    (latest := project.docs / "latest").symlink_to("../v1")
    # matplotlib has no list of fonts yet, and no folder of settings.
    home = {"HOME": str(project.root / "home"), "COURSE_N": "1"}
    home |= {f"XDG_{kind}_HOME": "" for kind in ("CONFIG", "CACHE", "DATA")}
    terminal = {"COLUMNS": "50", "TERM": "vt100", "SSH_TTY": "/dev/pts/9", "PYTHONHASHSEED": "7"}
    with closing(sqlite3.connect(project.docs / "the data.db")) as writer:
        writer.executescript("pragma journal_mode = wal; create table t as select 1 as n")
        project.write("data", "1")
        project.write("code.py", "n = 1")
        first = project.build("-W", env=home)
        project.write("../home/.local/share/fonts/new.ttf", b"")
        project.write("../home/.cache/matplotlib/fontlist-v0.json", "{}")
        second = project.build("-W", env=home | terminal, builder="dummy")

        writer.executescript("update t set n = 2")  # this stays in the log while the writer is open
        project.write("data", "2")
        project.write("code.py", "n = 2")
        latest.unlink()
        latest.symlink_to("../v2")
        return project, first, second, project.build(env=home | {"COURSE_N": "2"}, builder="dummy")


def test_from_another_terminal_and_after_a_new_font_only_the_open_page_runs(builds):
    _, first, second, _ = builds
    assert first.status == second.status == 0, first.log + second.log
    assert first.ran == sorted([*STALE, "draws"])
    assert second.ran == ["shell"]


def test_one_line_says_where_and_why_a_page_is_open(builds):
    line = line_of(STALE["shell"], "lines =") - 1
    for build in builds[1:]:
        said = re.findall(
            r"(\w+\.md:\d+): this page runs in every build, because (.*?)\.", build.log
        )
        assert said == [(f"shell.md:{line}", "it starts a process")]


def test_a_page_whose_source_has_changed_runs_again_and_fails(builds):
    build = builds[3]
    assert build.ran == sorted(STALE)
    assert [(name, text[:20]) for name, _, text in build.errors] == [
        (f"{name}.md", "stated 1, computed 2") for name in sorted(STALE)
    ]


def test_a_record_holds_no_variables_value(builds):
    facts = read_checked(builds[0].root / "_build/doctrees/stated/draws.record")["facts"]
    assert re.fullmatch("[0-9a-f]{32}", facts["variable:HOME"])


def test_the_courses_own_pages_are_closed(site):
    folder = site.parent / "doctrees" / "stated"
    records = {path.name: read_checked(path) for path in folder.rglob("*.record")}
    assert records
    assert {name: each["opened"] for name, each in records.items() if each["opened"]} == {}
    assert [name for name, each in records.items() if "variables:" in each["facts"]] == []
