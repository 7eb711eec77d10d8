"""Heavy cells: their published results, and the reader's own run. These tests share one tab."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.running.reader import PATIENCE, Reader, press, serve
from tests.browser.running.trial import ALL_AGREE, HEAVY_PAGE
from tests.browser.visiting import DESKTOP, PHONE, axe_violations, scrolls_sideways

pytestmark = pytest.mark.xdist_group("running")
SAMPLE = "print(model.sample(12, 0, prompt='the', temperature=0))\nbits, after = 0, 61"


@pytest.fixture(scope="module")
def tab(browser, trial):
    with (
        serve(trial / "html") as server,
        browser.new_context(viewport=DESKTOP, reduced_motion="reduce") as context,
    ):
        page, errors = context.new_page(), []
        page.on("pageerror", errors.append)
        page.goto(f"{server.root}{HEAVY_PAGE}.html")
        yield Reader(page)
    assert errors == []


@pytest.fixture
def reader(tab):
    yield tab
    tab.reset()


def edited(cell, old, new):
    code = cell.locator(".cell_input pre").text_content()
    assert old in code
    return code.replace(old, new)


def asks_before_leaving(page):
    return page.evaluate("!dispatchEvent(new Event('beforeunload', { cancelable: true }))")


def test_old_results_that_do_not_fit_an_edit_are_no_error(reader):
    cell = reader.cell("SEED = 0")
    summary = reader.run(cell, edited(cell, '"bpe270"', '"char"'))
    assert "error" not in summary and "has yet to run" in summary
    assert "needs a slow cell above" in reader.output(reader.cell("bits = model"))
    assert "less than 8 (out of date)" in reader.unknown()
    reader.bar.get_by_role("button", name=re.compile("Run . slow cell")).click()
    reader.summary()
    assert reader.unknown() == [] and not reader.page.locator(".run-error").count()


def test_cells_below_run_on_what_the_build_computed(reader):
    heavy = reader.cell("STEPS = 60")
    assert re.search(r"Run \(about \d+ seconds\)", heavy.inner_text())

    # This holds only if the generator, the array and the view that a heavy cell altered are kept.
    assert reader.run(reader.cell("bits = model")) == (
        "All 5 values computed here agree with the published page. "
        "Taken from slow cells, as published: 4 values."
    )
    assert not reader.page.locator(".run-training").count()
    assert "needs a slow cell above that has not run" in reader.output(reader.cell("ten = "))


def test_only_what_an_edit_reaches_is_out_of_date(reader):
    cell = reader.cell("share = 0.25")
    reader.run(cell, edited(cell, "0.25", "0.5"))
    assert (reader.changed(), reader.unknown()) == (["50%", "3.50"], [])
    assert not reader.page.locator(".run-warning, .run-stale").count()

    summary = reader.run(cell, edited(cell, "default_rng(0)", "default_rng(1)"))
    assert "A slow cell has yet to run with your changes." in summary
    assert reader.unknown() == [f"{n} (out of date)" for n in (636, 23, 10)]
    assert not reader.page.locator(".run-training").count()

    reader.bar.get_by_role("button", name="Run 1 slow cell").click()
    reader.summary()
    assert (reader.changed(), reader.unknown()) == (["511", "19"], [])


def test_a_trained_model_is_used_below_and_in_the_playground_and_downloaded(reader, tmp_path):
    page, heavy, below = reader.page, reader.cell("STEPS = 60"), reader.cell("bits = model")
    code = edited(heavy, "STEPS = 60", "STEPS = 150").replace("blocks=1", "blocks=2")
    summary = reader.run(heavy, code)
    assert summary.startswith("A check in a cell below no longer holds. 2 values")
    assert "This check no longer holds: STEPS < 100" in reader.output(below)
    assert reader.changed() == ["150", "151"]
    expect(heavy.locator(".run-training svg").first).to_be_visible()

    # A run from the top does not train again, and keeps the reader's model.
    note = heavy.locator(".run-training").element_handle()
    reader.write(below, SAMPLE)
    reader.run(reader.cell("import numpy"))
    assert note.evaluate("note => note.isConnected")
    sample = reader.output(below).split("\n")[0]

    playground = page.locator(".playground")
    expect(playground).to_contain_text("the model of your own run")
    playground.get_by_role("textbox").fill("the")
    playground.get_by_role("slider", name="Temperature").fill("0")
    for _ in range(3):
        press(playground, "One more token")
    written = playground.locator(".sample").inner_text().split("\n")[0]
    assert len(written) > len("the") and sample.startswith(written)

    assert asks_before_leaving(page)
    with page.expect_download() as download:
        press(heavy, "Download model.npz")
    assert not asks_before_leaving(page)
    download.value.save_as(path := tmp_path / "model.npz")
    options = ["--from", path, "--prompt", "the", "--temperature", "0", "--length", "12"]
    command = [sys.executable, "-m", "lessonlib", "sample", *options]
    assert subprocess.check_output(command, text=True).split("\n")[0] == sample

    page.set_viewport_size(PHONE)
    try:
        assert axe_violations(page) == [] and not scrolls_sideways(page)
    finally:
        page.set_viewport_size(DESKTOP)
    press(reader.bar, "Reset page")
    expect(playground).not_to_contain_text("the model of your own run")
    expect(heavy.get_by_role("button", name="Download model.npz")).to_be_visible()
    press(reader.bar, "Undo the reset")
    reader.summary()
    assert reader.output(below).split("\n")[0] == sample


@pytest.mark.slow
def test_training_shows_progress_and_only_stop_ends_it(reader):
    heavy, below = reader.cell("STEPS = 60"), reader.cell("bits = model")
    reader.run(heavy, edited(heavy, "STEPS = 60", "STEPS = 70"))
    estimate = heavy.get_by_role("button", name="Run (").inner_text()
    reader.start(heavy, edited(heavy, "STEPS = 60", "STEPS = 50_000"))
    expect(heavy).to_contain_text(re.compile(r"step [\d,]+ of 50,000, about"), timeout=PATIENCE)
    expect(heavy.locator(".run-training svg").first).to_be_visible()
    expect(heavy.get_by_role("button", name="Run (")).not_to_have_text(estimate)
    press(heavy, "Download model.npz")  # that of the run before
    assert asks_before_leaving(reader.page)
    reader.start(below)
    expect(below).to_contain_text("A slow cell is running")

    press(reader.bar, "Stop")
    assert reader.summary().startswith("Stopped.")
    expect(heavy).to_contain_text("This cell was stopped before it finished.")
    # The earlier run's results have outlasted the worker.
    reader.write(heavy, edited(heavy, "STEPS = 60", "STEPS = 70"))
    reader.run(below)
    assert (reader.changed(), reader.unknown()) == (["70", "71"], [])


@pytest.mark.slow
def test_a_failed_download_of_results_is_tried_again(newcomer, server):
    server.broken = "offered/"
    assert newcomer.run(newcomer.cell("doubled =")).startswith("A file could not be downloaded.")
    server.broken = ""
    press(newcomer.bar, "Try again")
    assert newcomer.summary() == ALL_AGREE
