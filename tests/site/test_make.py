"""The make targets, on a copy of the checkout whose path has spaces."""

import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request

import pytest

from tests.building import FRONT, cell, copy_checkout, make, make_command, run, sphinx

SMALL_LESSON = "docs/lessons/00-small.md"
PLOT = "from lessonlib import plots\nplots.use_style()\nplots.stems([1, 2]);"
DYING_SETUP = """
def setup(app):
    import os
    if os.path.exists({switch!r}):
        app.connect({event!r}, lambda *_: os._exit(1))
"""


def checkout_with_no_lessons(tmp_path):
    checkout = copy_checkout(tmp_path / "a check out")
    for page in checkout.glob("docs/**/*.md"):
        page.unlink()
    (checkout / "docs/index.md").write_text("# Home\n\n```{toctree}\n:glob:\nlessons/*\n```\n")
    return checkout


def html(checkout):
    """What `make html` runs, without the seconds that a new Python takes to start."""
    return sphinx("-c", "conf", "-d", "_build/doctrees", "-W", "docs", "_build/html", cwd=checkout)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


@pytest.mark.slow
def test_a_wrong_number_withholds_the_downloads_until_it_is_restated(tmp_path):
    checkout = checkout_with_no_lessons(tmp_path)
    (page := checkout / SMALL_LESSON).write_text(FRONT + cell("n = 1 + 1") + "{stated}`3 <n>`\n")
    assert make(checkout, "html").status != 0
    assert not list(checkout.glob("_build/html/downloads/*"))
    build = make(checkout, "restate", "html")
    assert (build.status, build.ran) == (0, []), build.log
    assert "`2 <n>`" in page.read_text() and list(checkout.glob("_build/html/downloads/*"))


@pytest.mark.parametrize(
    "event", [pytest.param("doctree-read", marks=pytest.mark.slow), "html-collect-pages"]
)
def test_a_killed_build_recovers_on_the_next_run(tmp_path, event):
    checkout = checkout_with_no_lessons(tmp_path)
    (checkout / SMALL_LESSON).write_text(FRONT + cell("n = 1 + 1") + "{stated}`2 <n>`\n")
    built, switch = checkout / "_build" / "html", tmp_path / "die"
    with (checkout / "conf" / "conf.py").open("a") as conf:
        conf.write(DYING_SETUP.format(event=event, switch=str(switch)))

    def pages():
        return {path: path.read_bytes() for path in built.rglob("*") if path.is_file()}

    assert html(checkout).status == 0
    clean = pages()
    switch.touch()
    assert make(checkout, "clean").status == 0 and html(checkout).status != 0
    switch.unlink()

    build = html(checkout)
    assert build.status == 0, build.log
    assert pages() == clean
    assert html(checkout).ran == []


def test_a_warning_fails_every_build_until_it_is_mended(tmp_path):
    checkout = checkout_with_no_lessons(tmp_path)
    (page := checkout / SMALL_LESSON).write_text(FRONT + "[a link](nowhere.md) {misspelt}`role`\n")
    for _ in range(2):
        build = html(checkout)
        assert build.status != 0 and "nowhere" in build.log and "misspelt" in build.log
    assert build.ran == []
    page.write_text(FRONT + cell(PLOT))
    assert [line for line, text in html(checkout).on(page.name) if "needs alt" in text] == [6]
    page.write_text(FRONT)
    assert html(checkout).status == 0


def wait_until(condition, log):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.2)


def test_a_new_lesson_reaches_every_sidebar_and_next_link(tmp_path):
    checkout = checkout_with_no_lessons(tmp_path)
    for name in ("00-first", "01-second"):
        (checkout / f"docs/lessons/{name}.md").write_text(FRONT)
    assert html(checkout).status == 0
    (checkout / "docs/lessons/02-new.md").write_text(FRONT)
    assert html(checkout).ran == ["02-new"]
    first, second = (
        page.read_text() for page in sorted(checkout.glob("_build/html/lessons/0[01]*"))
    )
    assert 'href="02-new.html"' in first
    assert 'class="next-page" href="02-new.html"' in second


@pytest.mark.slow
def test_under_make_live_each_save_is_one_rebuild_and_a_typo_strands_no_tab(tmp_path):
    checkout, log = checkout_with_no_lessons(tmp_path), tmp_path / "live.log"
    (lesson := checkout / SMALL_LESSON).write_text(FRONT + cell("n = 1", "hide-input"))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]

    def sources():
        folders = ("docs", "conf", "lessonlib")
        return {path for folder in folders for path in (checkout / folder).rglob("*")}

    before = sources()
    with log.open("w") as output:
        server = subprocess.Popen(
            make_command(checkout, "live", f"LIVE=--port {port}"),
            cwd=checkout,
            env={**os.environ, "PYTHONUNBUFFERED": "1", "NO_COLOR": "1"},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        wait_until(lambda: "Serving on" in log.read_text(), log)
        time.sleep(3)  # the watcher starts just after that line
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        saves = [
            ("[hide-input]", "[hide-input", "00-small.md:7"),
            ("input", "output]", "hide-output"),
        ]
        for count, (old, new, shown) in enumerate(saves, start=1):
            edit(lesson, old, new)
            wait_until(lambda count=count: log.read_text().count("Serving on") > count, log)
            time.sleep(3)  # time for a second rebuild to show itself
            assert log.read_text().count("Rebuilding") == count
            with direct.open(f"http://127.0.0.1:{port}/lessons/00-small.html") as response:
                page = response.read().decode()
            assert shown in page
            assert "WebSocket" in page  # the script that reloads the tab
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    assert sources() == before


@pytest.mark.parametrize(("lesson", "scripts"), [("06", 1), ("07", 3), ("00", 0)])
def test_a_lessons_scripts_run(tmp_path, lesson, scripts):
    build = make(checkout_with_no_lessons(tmp_path), f"lesson-{lesson}")
    assert build.log.count(f"== docs/scripts/{lesson}_") == scripts
    assert (build.status == 0) if scripts else ("has no scripts" in build.log)


def test_an_unfinished_or_copied_environment_is_made_again(tmp_path):
    checkout = checkout_with_no_lessons(tmp_path)
    stamp = checkout / ".venv" / "ready"

    def plan():
        return run("make", "--dry-run", "html", cwd=checkout).log

    assert "pip install" not in plan()
    stamp.write_text("/another/checkout\n")
    assert "venv --clear" in plan()

    # An installation that fails part of the way must not leave the stamp behind.
    stamp.write_text(f"{checkout.resolve()}\n")
    os.utime(stamp, (0, 0))
    assert run("make", "html", "PY=false", f"PYTHON={sys.executable}", cwd=checkout).status != 0
    assert "venv --clear" in plan()
