"""Endless loops, failed downloads, impatience and republishing. Each test starts Python afresh."""

import os
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.running.reader import PATIENCE, press
from tests.browser.running.trial import ALL_AGREE, PAGE, RATE, build
from tests.building import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("running")]


def test_an_endless_loop_is_stopped_or_replaced_and_the_edit_is_kept(newcomer):
    cell = newcomer.cell("rate = 2")
    newcomer.start(cell, "while True: print('again')")
    expect(cell).to_contain_text("The rest of the output is not shown", timeout=PATIENCE)
    assert newcomer.output(cell).count("again") == 200
    press(newcomer.bar, "Stop")
    assert newcomer.summary() == "Stopped. 8 values could not be computed."
    expect(cell.get_by_role("textbox")).to_have_text("while True: print('again')")

    newcomer.start(cell, "print('in', 'the loop')\nwhile True: pass")
    expect(cell).to_contain_text("in the loop", timeout=PATIENCE)
    assert newcomer.run(cell, RATE) == ALL_AGREE
    assert not newcomer.page.locator(".run-unknown").count()

    task = newcomer.page.locator(".task")
    newcomer.write(task, "print('in', 'the task')\nwhile True: pass")
    press(task, "Check")
    expect(task).to_contain_text("in the task")
    press(newcomer.bar, "Stop")
    expect(task).to_contain_text("The check was stopped before it finished.")


def test_a_failed_download_is_retried_and_impatience_gives_one_run(newcomer, server):
    cell = newcomer.cell("rate = 2")
    server.broken = "session.js"
    press(cell, "Edit and run")
    expect(cell).to_contain_text("The editor could not be downloaded")

    server.broken = ".wasm"
    assert newcomer.run(cell).startswith("Python could not be loaded")

    server.broken = ""
    server.flowing.clear()
    press(newcomer.bar, "Try again")
    expect(newcomer.bar.get_by_role("progressbar")).to_be_visible()
    press(newcomer.bar, "Stop")
    assert newcomer.summary() == "Stopped."

    workers = []
    newcomer.page.on("worker", workers.append)
    newcomer.start(cell, "rate = 3")
    newcomer.start(cell, RATE)
    press(cell, "Run")
    server.flowing.set()
    assert newcomer.summary() == ALL_AGREE
    assert (newcomer.output(cell), len(workers)) == ("rate 2", 1)


def test_a_republished_site_runs_its_new_library_and_keeps_old_edits(
    newcomer, server, trial, tmp_path
):
    page, last = newcomer.page, newcomer.cell("def halve")
    newcomer.write(newcomer.cell("rate = 2"), "rate = 77")
    newcomer.run(last, "import lessonlib\nprint(getattr(lessonlib, 'EDITION', 'first'))")
    assert newcomer.output(last).startswith("first")
    page.reload()

    shutil.copytree(trial / "docs", tmp_path / "docs", ignore=shutil.ignore_patterns("*-heavy.md"))
    shutil.copytree(ROOT / "lessonlib", tmp_path / "lessonlib")
    for name in ("conf", "docs"):  # as a wheel has them
        shutil.copytree(ROOT / name, tmp_path / "lessonlib" / "_course" / name)
    with (tmp_path / "lessonlib" / "__init__.py").open("a") as library:
        library.write("EDITION = 'second'\n")
    lesson = tmp_path / "docs" / f"{PAGE}.md"
    lesson.write_text(lesson.read_text().replace("rate = 2\n", "rate = 1 + 1\n"))
    result = build(tmp_path, {"PYTHONPATH": os.fspath(tmp_path)})
    assert result.status == 0, result.log
    server.folder = tmp_path / "html"

    assert "published again. Reload" in newcomer.run(last)
    page.reload()
    expect(page.locator(".run-stray")).to_contain_text("rate = 77")
    newcomer.run(last)
    assert newcomer.output(last).startswith("second")
    assert newcomer.output(newcomer.cell("rate = 1 + 1")) == "rate 2"

    press(newcomer.bar, "Reset page")
    page.reload()
    press(page.locator(".run-stray"), "Discard this edit")
    page.reload()
    expect(page.locator(".run-stray, .run-draft")).to_have_count(0)
