import numpy as np
import pytest
from scipy import special, stats

from lessonlib.compare import make_model
from lessonlib.corpora import CAT_AND_MOUSE
from lessonlib.model import Model
from lessonlib.neural import Concatenate, NeuralModel, TransformerModel
from lessonlib.sampling import adjust, apply_temperature, generate, keep_top_k, keep_top_p
from lessonlib.text import Corpus

P = np.random.default_rng(0).dirichlet(np.ones(20))


@pytest.mark.parametrize("temperature", [5e-3, 0.5, 1, 3, 1e300])
def test_temperature_divides_the_logits(temperature):
    expected = special.softmax(np.log(P) / temperature)
    np.testing.assert_allclose(apply_temperature(P, temperature), expected, atol=1e-13)


@pytest.mark.parametrize("temperature", [0, 5e-324, 1e-9])
def test_a_tiny_temperature_is_greedy(temperature):
    assert apply_temperature([0.3, 0, 0.7], temperature).tolist() == [0, 0, 1]


def test_a_huge_temperature_keeps_the_impossible_impossible():
    assert apply_temperature([0.3, 0, 0.7], 1e308).tolist() == [0.5, 0, 0.5]


def test_top_k_and_top_p_keep_what_a_sorted_list_does():
    rng = np.random.default_rng(1)
    for _ in range(100):
        counts = rng.integers(4, size=8) + np.eye(8, dtype=int)[3]
        ranked = sorted(range(8), key=lambda index: -counts[index])
        k, enough = rng.integers(1, 11), rng.integers(1, counts.sum() + 1)
        fewest = next(n for n in range(9) if counts[ranked[:n]].sum() >= enough)
        p = counts / counts.sum()
        for result, n in [(keep_top_k(p, k), k), (keep_top_p(p, enough / counts.sum()), fewest)]:
            kept = counts * np.isin(range(8), ranked[:n])
            np.testing.assert_allclose(result, kept / kept.sum())


def test_each_step_sees_the_result_of_the_one_before():
    # Squared, the shares are 16, 9, 4 and 1 of 30. The first is over 0.6 only of the top two.
    p = [0.4, 0.3, 0.2, 0.1]
    assert adjust(p, temperature=0.5, top_k=2, top_p=0.6).tolist() == [1, 0, 0, 0]
    assert adjust(p, temperature=0.5, top_p=0.6) == pytest.approx([0.64, 0.36, 0, 0])


def test_draws_follow_the_adjusted_distribution():
    p = np.array([0.4, 0.3, 0.2, 0.06, 0.04])
    ids = generate(lambda _: p, [], 2000, never=1, temperature=0.5, top_k=3)
    counts, squares = np.bincount(ids, minlength=5), np.array([0.16, 0.04, 0.0036])
    assert counts[[1, 4]].tolist() == [0, 0]
    assert stats.chisquare(counts[[0, 2, 3]], 2000 * squares / squares.sum()).pvalue > 0.01
    assert p[1] == 0.3


class Steady(Model):
    """After anything, a is 0.5 likely, b 0.3 and c 0.2, and nothing else can come."""

    def learn(self, corpus):
        self.p = np.zeros(corpus.vocabulary.n_outputs)
        self.p[corpus.vocabulary.encode(["a", "b", "c"])] = [0.5, 0.3, 0.2]

    def next_probabilities(self, prefix):
        return self.p


def test_the_penalty_falls_on_log_probabilities_unless_the_model_has_logits():
    model = Steady().fit(Corpus.from_lines(["a b c"]))

    def sample(penalty, prompt="a"):
        return model.sample(3, prompt=prompt, temperature=0, repetition_penalty=penalty)

    assert sample(1) == "a a a a"
    # Once it is seen, 0.5 becomes 0.25 under a penalty of 2, and 0.125 under 3.
    assert (sample(2), sample(3)) == ("a b a a", "a b c a")
    assert sample(3, "a b\nc") == "a b\nc a b a"
    with pytest.raises(ValueError, match="repetition_penalty must be positive"):
        sample(0)
    # A logit above zero is divided: 5 and 3 become 1.67 and 1, which are both below c's 2.
    model.logits_predictor = lambda: lambda _: 10 * model.p
    assert (sample(1.5), sample(3)) == ("a a a a", "a b c a")


def test_a_trained_networks_own_logits_are_penalized():
    corpus = Corpus.from_lines(CAT_AND_MOUSE)
    for model in (NeuralModel(Concatenate(), steps=20), TransformerModel(width=16, steps=20)):
        prefix = model.fit(corpus).vocabulary.encode(["the"])
        logits = model.logits_predictor()(prefix)
        assert special.softmax(logits) == pytest.approx(model.next_probabilities(prefix), abs=1e-6)
        assert logits.max() > 0  # which no log-probability is


def test_a_seed_draws_what_numpys_choice_would():
    rng = np.random.default_rng(7)
    expected = [rng.choice(len(P), p=P) for _ in range(200)]
    assert generate(lambda _: P, [], 200, seed=7).tolist() == expected


@pytest.mark.parametrize(
    ("unit", "prompt", "length", "expected"),
    [
        ("word", "one", 2, "one two three"),
        ("word", "one ", 1, "one two"),
        ("word", "  one\ttwo", 3, "  one\ttwo three\none"),
        ("word", "three\n\none", 1, "three\n\none two"),
        ("word", "one\r\n", 1, "one\r\none"),
        ("word", " ", 1, " one"),
        ("char", "one t", 2, "one two"),
        ("char", "one ", 3, "one two"),
        ("char", "one", 4, "one two"),
        ("bpe300", "one", 1, "one two"),
        ("bpe300", "one ", 1, "one two"),
    ],
)
def test_a_prompt_is_kept_as_typed_and_continued(unit, prompt, length, expected):
    model = make_model("backoff6").fit(Corpus.from_lines(["one two three"] * 9, unit))
    assert model.sample(length, prompt=prompt, temperature=0) == expected


def test_a_sample_may_end_inside_a_character():
    model = make_model("backoff4").fit(Corpus.from_lines(["a猫"] * 9, "bpe256"))
    assert [model.sample(n, temperature=0) for n in (1, 2, 3, 4)] == ["a", "a�", "a�", "a猫"]


def test_a_prompt_with_an_unknown_word_gets_a_warning():
    model = make_model("kn2").fit(Corpus.from_lines(CAT_AND_MOUSE, unknown=True))
    with pytest.warns(UserWarning, match="1 of the prompt's 2 tokens"):
        assert model.sample(3, prompt="the ox").startswith("the ox")


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("temperature", -1),
        ("temperature", np.nan),
        ("temperature", np.inf),
        ("top_k", 0),
        ("top_k", 1.5),
        ("top_p", 0),
        ("top_p", 90),
        ("prompt", ["the"]),
    ],
)
def test_a_bad_option_is_named(option, value):
    model = make_model("kn2").fit(Corpus.from_lines(CAT_AND_MOUSE))
    with pytest.raises((ValueError, TypeError), match=option):
        model.sample(1, **{option: value})


@pytest.mark.parametrize("p", [[], [0, 0], [1, -1], [np.nan], [[1.0]]])
def test_what_is_no_distribution_is_refused(p):
    with pytest.raises(ValueError, match="p must"):
        adjust(p)
