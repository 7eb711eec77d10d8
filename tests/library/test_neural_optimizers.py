import numpy as np
import pytest

from lessonlib.neural import Network, train
from lessonlib.neural.optimizers import (
    AdamW,
    GradientDescent,
    Muon,
    adamw,
    clip_gradients,
    muon,
    orthogonalise,
    rate_at,
)


def test_two_steps_of_adamw_by_hand():
    settings = {"rate": 0.1, "weight_decay": 0.5, "gamma_m": 0.5, "gamma_s": 0.5}
    w, m, s = adamw(np.array(2.0), np.array(4.0), 0, 0, 1, **settings)
    assert (w, m, s) == pytest.approx((2 - 0.1 * (1 + 1), 2, 8))
    # The EMAs become 0 and 6, so only the decay moves the weight.
    assert adamw(w, np.array(-2.0), m, s, 2, **settings) == pytest.approx((1.8 * 0.95, 0, 6))


@pytest.mark.parametrize("weight_decay", [0, 0.3])
def test_the_optimizer_is_the_formula_and_decays_only_matrices(weight_decay):
    rng = np.random.default_rng(0)
    parameters = {"matrix": rng.normal(size=(3, 2)), "bias": rng.normal(size=2)}
    plain = {name: (w.copy(), 0, 0) for name, w in parameters.items()}
    optimizer = AdamW(weight_decay, 0.8, 0.95)
    for t in range(1, 30):
        # Some gradients are so small that epsilon matters.
        gradients = {name: rng.normal(size=w.shape) * [1, 1e-8] for name, w in parameters.items()}
        for name, (w, m, s) in plain.items():
            settings = {"rate": 0.1 / t, "gamma_m": 0.8, "gamma_s": 0.95}
            decay = weight_decay * (name == "matrix")
            plain[name] = adamw(w, gradients[name], m, s, t, weight_decay=decay, **settings)
        optimizer.update(parameters, gradients, 0.1 / t)
    for name, (w, _, _) in plain.items():
        np.testing.assert_allclose(parameters[name], w, rtol=0, atol=1e-12)


def test_the_rate_holds_its_peak_without_decay():
    assert [rate_at(k, 4, 2.0, warm_up=2, decay=False) for k in range(4)] == [1, 2, 2, 2]


def test_a_short_gradient_is_not_clipped():
    gradients = {"a": np.array([3.0]), "b": np.array([4.0])}
    clip_gradients(gradients, 5.1)
    assert gradients == {"a": 3, "b": 4}


def test_train_warms_up_clips_and_decays():
    rows = [[0], [1]], [1, 0]
    network, expected = (Network(2, 2, context_length=1, width=2) for _ in range(2))
    settings = {"optimizer": "adam", "decay": True, "warm_up": 2, "weight_decay": 0.5, "clip": 0.01}
    train(network, *rows, steps=4, learning_rate=0.2, **settings)
    optimizer = AdamW(0.5)
    for rate in [0.1, 0.2, 0.2, 0.1]:
        gradients = expected.gradients(*rows)
        length = np.linalg.norm(np.concatenate([g.ravel() for g in gradients.values()]))
        clipped = {name: g * 0.01 / length for name, g in gradients.items()}
        optimizer.update(expected.parameters, clipped, rate)
    for name, array in network.parameters.items():
        np.testing.assert_allclose(array, expected.parameters[name], rtol=0, atol=1e-12)


@pytest.mark.parametrize("shape", [(6, 20), (20, 6), (1, 4)])
def test_orthogonalising_keeps_the_singular_vectors_and_levels_the_values(shape):
    matrix = np.random.default_rng(0).normal(size=shape) * np.geomspace(1, 5, shape[1])
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    values /= np.linalg.norm(values)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    assert ((values > 0.65) & (values < 1.25)).all()
    np.testing.assert_allclose(orthogonalise(matrix), left * values @ right, atol=1e-6)
    assert not orthogonalise(np.zeros(shape)).any()


def test_a_step_of_muon_by_hand():
    # The momentum becomes (1, 0) + (2, 2), and one step ahead it is (1.5, 1) + (2, 2) = (3.5, 3).
    w, g, m = np.ones((1, 2)), np.full((1, 2), 2.0), np.array([[2.0, 0.0]])
    w, m = muon(w, g, m, rate=0.1, weight_decay=0.5, gamma=0.5, rounds=1)
    step = np.array([3.5, 3]) / np.hypot(3.5, 3) * (3.4445 - 4.775 + 2.0315) * 0.2 * np.sqrt(2)
    np.testing.assert_allclose([w[0], m[0]], [0.95 - 0.1 * step, [3, 2]])


def test_muon_takes_the_inner_matrices_and_leaves_the_rest_to_adamw():
    rng, names = np.random.default_rng(0), ["block0.qkv.weights", "embeddings", "output.weights"]
    parameters = {name: rng.normal(size=(3, 4)) for name in names}
    others = {name: parameters[name].copy() for name in names[1:]}
    inner, m = parameters[names[0]].copy(), 0
    optimizer, adam = Muon(0.3), AdamW(0.3, gamma_s=0.99)
    for _ in range(3):
        gradients = {name: rng.normal(size=(3, 4)) for name in names}
        inner, m = muon(inner, gradients[names[0]], m, rate=0.1, weight_decay=0.3)
        adam.update(others, {name: gradients[name].copy() for name in others}, 0.1)
        optimizer.update(parameters, gradients, 0.1)
    np.testing.assert_allclose([*parameters.values()], [inner, *others.values()])


@pytest.mark.parametrize(("name", "kind"), [("adam", AdamW), ("muon", Muon)])
def test_train_takes_an_optimizer_by_name_or_as_an_object(name, kind):
    def losses(**settings):
        network = Network(2, 2, context_length=1, width=2, hidden=3)
        return train(network, [[0], [1]], [1, 0], steps=50, learning_rate=0.1, **settings).losses

    named = losses(optimizer=name, weight_decay=0.1)
    assert named[-1] < named[0] / 10
    assert np.array_equal(losses(optimizer=kind(0.1)), named)
    for wrong in ({"optimizer": kind}, {"optimizer": kind(), "weight_decay": 0.1}):
        with pytest.raises(ValueError, match="must be"):
            losses(**wrong)


def updated(optimizer, w, g):
    parameters = {"inner.weights": w, "bias": w[0].copy()}
    optimizer.update(parameters, {"inner.weights": g, "bias": g[0].copy()}, 0.1)
    return parameters


def clipped(g):
    gradients = {"g": g}
    clip_gradients(gradients, 1)
    return gradients


STEPS = {
    "adamw": lambda w, g: adamw(w, g, w, w, 2, rate=0.1, weight_decay=0.5),
    "muon": lambda w, g: muon(w, g, w, rate=0.1, weight_decay=0.5),
    "orthogonalise": lambda w, g: orthogonalise(g),
    "clip_gradients": lambda w, g: clipped(g),
    "GradientDescent": lambda w, g: updated(GradientDescent(), w, g),
    "AdamW": lambda w, g: updated(AdamW(0.5), w, g),
    "Muon": lambda w, g: updated(Muon(0.5), w, g),
}


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
@pytest.mark.parametrize("dtype", [int, np.int8, np.uint8])
def test_whole_numbers_give_the_result_of_the_same_floats(step, dtype):
    w_and_g = np.random.default_rng(0).integers(100, size=(2, 3, 4))
    np.testing.assert_equal(step(*w_and_g.astype(dtype)), step(*w_and_g.astype(float)))
