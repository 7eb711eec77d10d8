"""Pages that pass data to one another. Each reader's name sorts before its writer's."""

import os
import re

import pytest

from tests.building import FRONT, cell

pytestmark = pytest.mark.site

FILLS = """import sqlite3
with sqlite3.connect({file!r}) as db:
    db.execute("drop table if exists t"), db.execute("create table t (n)")
    db.executemany("insert into t values (?)", [[0]] * {rows});"""
COUNT = "import sqlite3\n[[n]] = sqlite3.connect({file!r}).execute('select count(*) from t')"
SHELL = "import subprocess\nn = int(subprocess.getoutput({!r}))"
UNCLOSED = "file = open('rows.txt', 'w')\nfor n in range(5000): print(n, file=file)"
LINGERS = "import threading, time\nthreading.Thread(target=time.sleep, args=[600]).start()"
CONVERTS = "from pathlib import Path\nPath('clean.txt').write_text(Path('raw.csv').read_text());"


def runs(build):
    return re.findall(r"(\w+)\.md: Starting a kernel", build.log)


def test_a_page_with_no_stated_value_is_watched_and_its_files_are_whole(project):
    raw = project.write("raw.csv", "1")
    project.write("clean.txt", "0")
    project.write("rows.txt", "")
    claims = (
        "{stated}`1 <int(open('clean.txt').read())>` {stated}`5,000 <len([*open('rows.txt')])>`"
    )
    project.write("a.md", FRONT + claims)
    project.write("b.md", FRONT + cell(CONVERTS) + cell(UNCLOSED) + cell(LINGERS))
    first = project.build("-W")
    assert first.status == 0, first.log
    assert project.build("-W").ran == []

    raw.write_text("2")
    os.utime(raw, (5, 5))  # as an older copy would be
    build = project.build()
    assert runs(build) == ["b", "a"]
    assert [message[:20] for _, message in build.on("a.md")] == ["stated 1, computed 2"]


def test_a_change_passes_along_a_chain_of_databases_in_one_build(project):
    outside = "../first.db"
    project.write("a.md", FRONT + cell(COUNT.format(file="last.db")) + "{stated}`3 <n>`")
    copies = COUNT.format(file=outside), FILLS.format(file="last.db", rows="n")
    project.write("b.md", FRONT + "".join(map(cell, copies)))
    project.write("c.md", FRONT + cell(FILLS.format(file=outside, rows=4)))
    for file in (outside, "last.db"):  # as an earlier build left them
        exec(FILLS.format(file=str(project.docs / file), rows=3), {})
    build = project.build()
    assert [message[:20] for *_, message in build.errors] == ["stated 3, computed 4"]
    assert max(map(runs(build).count, "abc")) == 3


def test_an_open_page_sees_what_a_closed_one_passes_on_or_deletes(project):
    for name in ("d.txt", "e.txt"):
        project.write(name, "1")
    project.write("a.md", FRONT + cell(SHELL.format("cat e.txt")) + "{stated}`1 <n>`")
    project.write("m.md", FRONT + cell(SHELL.format("cp d.txt e.txt; echo 0")))
    project.write("z.md", FRONT + cell("open('d.txt', 'w').write('2');"))
    assert [message[:20] for *_, message in project.build().errors] == ["stated 1, computed 2"]

    project.write("m.md", "# Nothing")
    project.write("runs/1", "")
    project.write("a.md", FRONT + cell(SHELL.format("ls runs | wc -l")) + "{stated}`1 <n>`")
    project.write("z.md", FRONT + cell("import os\nos.remove('runs/1')"))
    assert [message[:20] for *_, message in project.build().errors] == ["stated 1, computed 0"]


def test_a_page_that_lists_a_database_settles_with_the_page_that_fills_it(project):
    exec(FILLS.format(file=str(project.docs / "d.db"), rows=3), {})
    listed = FRONT.replace("---\n", "---\nstated_depends_on: [d.db]\n", 1)
    project.write("a.md", listed + cell(COUNT.format(file="d.db")) + "{stated}`4 <n>`")
    project.write("z.md", FRONT + cell(FILLS.format(file="d.db", rows=4)))
    build = project.build()
    assert build.status == 0 and runs(build) == ["a", "z", "a"], build.log
