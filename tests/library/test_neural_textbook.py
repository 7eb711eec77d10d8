"""The switch that runs a network, and its training, on the functions that read like formulas."""

from dataclasses import replace

import numpy as np
import pytest

from lessonlib.neural import (
    Cache,
    Network,
    TransformerModel,
    heads,
    layers,
    optimizers,
    textbook,
    train,
)
from lessonlib.neural.adapters import LoRA
from tests.library.test_neural_design import DESIGNS, LearnedDistances, build, each_design
from tests.library.test_neural_runs import CORPUS, SMALL, assert_same, reloaded, stopped_at
from tests.library.test_neural_transformer import IDS, START, TARGETS


def trained(network):
    settings = {"optimizer": "adamw", "weight_decay": 0.3, "clip": 0.1}
    return train(network, IDS, TARGETS, steps=4, learning_rate=0.01, **settings).losses


def results(network):
    cache = Cache()
    cached = [network.next_scores(IDS[1, :end], cache) for end in (2, 3, 5)]
    found = [network.scores(IDS), network.attention(IDS), cached]
    return [*found, *network.gradients(IDS, TARGETS).values(), trained(network)]


def assert_both_ways_agree(make):
    with textbook():
        by_the_formulas = results(make())
    for slow, fast in zip(by_the_formulas, results(make()), strict=True):
        np.testing.assert_allclose(slow, fast, rtol=1e-6, atol=1e-10)


@each_design
def test_both_ways_agree(design):
    assert_both_ways_agree(lambda: build(design, dropout=0.2, line_start=START))


def test_both_ways_agree_on_a_subclass_and_a_lora():
    assert_both_ways_agree(lambda: build(kind=LearnedDistances))
    assert_both_ways_agree(lambda: LoRA(build(DESIGNS["Llama"])))


def doubled_layer(make):
    return lambda *given, **named: layers.side_by_side(*[make(*given, **named)] * 2)


EDITS = {
    "attention": (heads, doubled_layer),
    "rotate": (heads, doubled_layer),
    "layer_norm": (layers, doubled_layer),
    "rms_norm": (layers, doubled_layer),
    "cross_entropy": (layers, lambda usual: lambda logits, ids: usual(2 * logits, ids)),
    "adamw": (optimizers, lambda usual: lambda w, g, *rest, **n: usual(w, -g, *rest, **n)),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_changes_the_run_inside_the_block_alone(name, monkeypatch):
    design, (module, edit) = replace(DESIGNS["recipe"], norm="layer"), EDITS[name]
    usual = trained(build(design))
    monkeypatch.setattr(module, name, edit(getattr(module, name)))
    with textbook():
        assert not np.allclose(trained(build(design)), usual, rtol=1e-3)
    assert np.array_equal(trained(build(design)), usual)


def test_a_learners_own_loss_needs_no_more_arguments_than_the_formula(monkeypatch):
    monkeypatch.setattr(layers, "cross_entropy", lambda logits, targets: (7.0, 0 * logits))
    network = Network(3, 3, context_length=1, width=2)
    assert 7 not in (network.loss([0], 1), build().loss(IDS, TARGETS))
    with textbook():
        assert network.loss([0], 1) == build().loss(IDS, TARGETS) == 7


def test_an_edit_of_clipping_changes_the_run(monkeypatch):
    monkeypatch.setattr(optimizers, "clip_gradients", lambda gradients, limit: gradients.clear())
    with textbook():
        assert len(set(trained(build()))) == 1


def test_a_run_resumes_bit_for_bit_and_may_cross_the_switch(tmp_path):
    with textbook():
        unbroken = TransformerModel(**SMALL).fit(CORPUS)
        assert_same(reloaded(stopped_at(7), tmp_path).resume(CORPUS), unbroken)
    stopped = reloaded(stopped_at(7), tmp_path)
    with textbook():
        losses = stopped.resume(CORPUS).history.losses
    np.testing.assert_allclose(losses, unbroken.history.losses, rtol=1e-4)
