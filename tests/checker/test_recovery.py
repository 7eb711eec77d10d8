"""Damaged records, builds side by side, crashes, and pages that cannot be read."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from sphinx.util.parallel import make_chunks

from lessonlib.sphinxext.rebuild.schedule import slowest_first
from lessonlib.sphinxext.run.store import read_checked
from tests.building import FRONT, cell, line_of

pytestmark = pytest.mark.site

PAGE = FRONT + cell("n = 111 * 7") + "It is {stated}`777 <n>`.\n"
CRASH = """
def setup(app):
    def crash(app, docname, source):
        if docname == "crash":
            raise RuntimeError("on purpose")
    app.connect("source-read", crash)
"""
UNREADABLE = {
    "colon": ("---\nmystnb:\n  figure:\n    caption: At two: the top word\n---", "caption"),
    "bracket": (":tags: [hide-input", ":tags"),
    "not_a_list": (":tags: hide-input", ":tags"),
    "load": (":load: missing.py", "```{code-cell}"),
}


def test_a_damaged_record_is_a_miss(project):
    project.write("page.md", PAGE)
    project.build()
    record = project.root / "_build/doctrees/stated/page.record"
    whole = record.read_bytes()
    altered = whole.replace(b'"value": 777', b'"value": 888')
    for damaged in (whole[: len(whole) // 2], b"\x80\xff", altered):
        record.write_bytes(damaged)
        assert read_checked(record) is None
    project.write("page.md", PAGE.replace("777", "888"))
    build = project.build()
    assert (build.ran, build.errors[0][2]) == (["page"], "stated 888, computed 777, from <n>")


def test_a_fresh_build_after_an_interrupted_one_runs_the_page_and_says_how_far_it_is(project):
    hurried = (
        "import lessonlib.sphinxext.run.progress as p\np.SLOW_SECONDS = p.EVERY_SECONDS = 0.3\n"
    )
    project.write("conf.py", (project.docs / "conf.py").read_text() + hurried)
    text = FRONT + cell("import time") + cell("time.sleep(1.1)") + "{stated}`2 <1 + 1>`\n"
    project.write("page.md", text)
    for number in range(5):  # with fewer, Sphinx would start no workers
        project.write(f"prose{number}.md", "# Prose\n")
    where = rf"page\.md: running cell 2 of 2 \(line {line_of(text, 'time.sleep') - 1}\), \d+ s in; "
    assert re.search(where + "it has not been timed before", project.build().log)

    (project.root / "_build/doctrees/environment.pickle").unlink()  # Sphinx saves it last
    fresh = project.build("-E", "-j", "2")
    assert fresh.ran == ["page"]
    assert re.search(where + r"last time it took \d+ s", fresh.log)
    # It was said at once, and not with the log that a worker hands over at its end.
    assert fresh.log.index("running cell") < fresh.log.index("Starting a kernel")


def test_two_builds_at_once_run_a_page_once(project):
    project.write("page.md", PAGE)
    with ThreadPoolExecutor() as pool:
        builds = list(pool.map(lambda _: project.build("-W"), range(2)))
    assert sorted((build.status, build.ran) for build in builds) == [(0, []), (0, ["page"])]


@pytest.mark.slow
def test_a_build_that_crashes_withdraws_the_outdated_page_and_keeps_the_records(project):
    project.write("conf.py", (project.docs / "conf.py").read_text() + CRASH)
    project.write("page.md", PAGE)
    project.write("other.md", PAGE)
    project.build()
    project.write("page.md", PAGE.replace("111", "222"))
    crash = project.write("crash.md", "# Crash\n")
    assert project.build().status != 0
    assert "777" not in project.html("page")
    assert 'class="stated"' in project.html("other")
    crash.unlink()
    assert project.build().ran == ["page"]


def test_a_cell_that_cannot_be_read_stops_the_build_before_any_page_runs(project):
    project.write("done.md", PAGE)
    project.build()
    project.write("a_slow.md", PAGE)
    texts = {name: FRONT + cell(f"{options}\n1") for name, (options, _) in UNREADABLE.items()}
    for name, text in texts.items():
        project.write(f"{name}.md", text + "{given}`1`\n")
    build = project.build()
    assert (build.status, build.ran) == (1, [])
    assert "Traceback" not in build.log
    for name, (_, fragment) in UNREADABLE.items():
        assert [line for line, _ in build.on(f"{name}.md")] == [line_of(texts[name], fragment)]
        assert f"{name}.md:" in project.html(name)  # what a live tab shows
    assert 'class="stated"' in project.html("done")

    for name in texts:
        project.write(f"{name}.md", "# Mended\n")
    assert project.build("-W").ran == ["a_slow"]
    assert "Mended" in project.html("colon")


def test_each_worker_starts_with_a_slow_page():
    seconds = {f"page{number}": 0.0 for number in range(50)} | {"x": 60, "y": 130, "z": 20}
    order = slowest_first(seconds, workers=2)
    assert sorted(order) == sorted(seconds)
    first, second, *_ = make_chunks(order, 2)
    assert (first[0], second[:2]) == ("y", ["x", "z"])
