"""What the playground accepts, and where its weights go from one build to the next."""

import pytest
from bs4 import BeautifulSoup

from lessonlib.neural import Design, TransformerModel
from lessonlib.site.explorers.playground.recording import record
from lessonlib.text import Corpus
from tests.building import FRONT, ROOT, cell, sphinx
from tests.site.sample_lesson import directive

TRAINING = """from lessonlib.neural import TransformerModel
from lessonlib.text import Corpus
corpus = Corpus.from_lines(["The public debt is paid"], "bpe260")
model = TransformerModel(context_length=4, width=8, heads=2, steps=2, seed=0).fit(corpus)"""
PAGE = FRONT + cell(TRAINING) + directive("playground", "The caption.", model="model")


def fitted(unit, **sizes):
    return TransformerModel(width=8, steps=1, **sizes).fit(Corpus.from_lines(["a b"], unit))


def test_a_model_that_it_cannot_run_is_refused():
    for model, reason in [
        ("model", "must be a TransformerModel, got str"),
        (TransformerModel(), "has not been fitted"),
        (fitted("char"), "must read byte-pair tokens"),
        (fitted("bpe256", context_length=65), "at most 64 tokens of context, got 65"),
        (fitted("bpe256", design=Design(gated=True)), "the setting gated=True"),
    ]:
        with pytest.raises(ValueError, match=reason):
            record(model)


@pytest.mark.slow
def test_the_site_holds_the_weights_of_its_latest_run_and_no_others(tmp_path):
    (tmp_path / "docs").mkdir()

    def build(page, builder="html"):
        (tmp_path / "docs/index.md").write_text(page, encoding="utf-8")
        options = ["-b", builder, "-c", ROOT / "conf", "-d", "doctrees", "-W"]
        result = sphinx(*options, "docs", builder, cwd=tmp_path, env={"COURSE_BOOKS": ""})
        assert result.status == 0, result.log
        return result.ran

    def weights(builder="html"):
        site = tmp_path / builder
        page = BeautifulSoup((site / "index.html").read_text("utf-8"), "html.parser")
        linked = [site / figure["data-on-request"] for figure in page.select("[data-on-request]")]
        assert linked == list(site.glob("_static/running/offered/*.js"))
        return {path.name: path.read_bytes() for path in linked}

    assert build(PAGE) == ["index"]
    if not (tmp_path / "html/_static/running").exists():
        pytest.skip("The site was built without the browser runtime.")
    [(name, script)] = weights().items()
    for path in [*tmp_path.glob("doctrees/*.*"), tmp_path / "html/index.html"]:
        assert script[-500:-460] not in path.read_bytes(), path

    assert build(PAGE + "More prose.\n") == []
    assert weights() == {name: script}

    retrained = PAGE.replace("seed=0", "seed=1")
    assert build(retrained) == ["index"]
    [other] = weights()
    assert other != name

    # These two builders have no browser runtime.
    build(retrained, "singlehtml")
    assert weights("singlehtml") == {}
    build(retrained, "text")
    text = " ".join((tmp_path / "text/index.txt").read_text("utf-8").split())
    for words in ("A recorded sample, not a checked result", "it wrote “The public", "caption."):
        assert words in text
