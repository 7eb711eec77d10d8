"""The browser's stand-in for matplotlib, against matplotlib."""

import copy

import numpy as np
import pytest

from tests.site.figures.comparing import assert_agrees
from tests.site.figures.course import QUICK, code_of, recorded_figures
from tests.site.figures.standing_in import record

pytestmark = pytest.mark.xdist_group("stand-in")

DRAWN = [
    "plt.plot([3, 1, 2])",
    "plt.plot([1, 2], [3, 4], 'ro--', [0, 5], 'k', label='a'); plt.legend(); plt.grid()",
    "plt.plot(np.arange(6).reshape(3, 2), label=['a', 'b']); plt.legend(title='t')",
    "plt.plot([1, np.nan, 3, np.inf], 'tab:red'); plt.plot([9], color=(0, 0.5, 1), marker='x')",
    "plt.plot(np.ma.masked_less([1, -5, 2], 0)); plt.plot([], []); plt.legend(['only'])",
    "y = np.zeros(3); plt.plot(y); y += 1; plt.plot(y)",
    "plt.plot([5, 5]); plt.title('<b>'); plt.xlabel('x'); plt.ylabel('y'); plt.suptitle('s')",
    "plt.plot([1e-9, 3e-9], [1e9, 1e9 + 1])",
    "plt.plot(['a', 'b'], [1, 2]); plt.plot(['c', 'a'], [0, 1]); plt.xticks(rotation=45)",
    "plt.plot([1, 2]); plt.xlim(1, -1); plt.ylim(top=9); plt.yticks([2, 20], ['a', 'b'])",
    "plt.plot([1, 2]); plt.axhline(2.01); plt.axvline(-3, color='0.5'); plt.axhspan(0, 1)",
    "plt.loglog([1, 10, 500], [0, 2, 3]); plt.axvspan(2, 3, alpha=0.2)",
    "plt.semilogy([4, 4]); plt.figure(); plt.plot([-50, 2, 900]); plt.yscale('symlog')",
    "plt.step([1, 2, 3], [3, 1, 2], where='post'); plt.fill_between([1, 2], [4, 5], 1)",
    "plt.hlines([1, 2], 0, [3, 4], colors='g'); plt.vlines(1, -1, 1); plt.stem([2, 3], [1, -1])",
    "plt.bar(['a', 'b', 'c'], [1, -2, 3], color=['r', 'C1', 'teal'], edgecolor='k')",
    "d = {'x': 2, 'y': 5}; plt.bar_label(plt.barh(d.keys(), d.values()), padding=3)",
    "plt.bar([0, 1], [1, 2], label='a'); plt.bar([0, 1], 3, 0.5, [1, 2], label='b'); plt.legend()",
    "plt.bar([0, 1], [10, 2000], align='edge', tick_label=['p', 'q'], log=True)",
    "b = plt.bar([0, 1], [2, -1], bottom=1); plt.gca().invert_yaxis(); plt.bar_label(b)",
    "plt.scatter([1, 2, 3], [4, 6, 5]); plt.scatter(0, 0, s=99, c='red', label='o'); plt.legend()",
    "plt.scatter([1, 2, 3], [4, 6, 5], [9, 8, 7], [0, 0.5, 2], cmap='magma'); plt.colorbar()",
    "plt.scatter([1, 2], [4, 6], c=['r', 'b']); plt.annotate('a', (1, 4), (2, 5), arrowprops={})",
    "n, edges, _ = plt.hist(np.random.default_rng(0).normal(size=99)); plt.plot(edges[1:], n)",
    "plt.hist([1, 2, 2, 7], [0, 2, 3, 9], density=True, cumulative=True, rwidth=0.9)",
    "plt.hist([[1, 2, 2], [3, 1]], bins=3, label=['a', 'b']); plt.legend()",
    "plt.hist([1, 2, np.nan], 4, range=(0, 4), weights=[1, 2, 3], orientation='horizontal')",
    "plt.hist(list('abca'))",
    "plt.imshow([[1, 2, 3], [4, np.nan, 6]]); plt.colorbar(label='v')",
    "plt.imshow(np.eye(2) > 0, cmap=plt.cm.gray_r, origin='lower', aspect='auto', vmax=3)",
    "plt.imshow(np.eye(3), extent=(0, 6, 1, 2)); plt.plot([1, 9], [1, 1]); plt.axis('off')",
    "plt.pcolormesh([0, 1, 5], [0, 2], [[1, 2]], vmin=-1, cmap='RdBu')",
    "plt.subplot(1, 2, 1); plt.plot([1]); plt.subplot(122); plt.bar(1, 2); plt.subplot(121).grid()",
    "_, a = plt.subplots(2, 2, sharex='col', sharey='row'); a[0, 1].plot(4); a[1, 1].bar(7, 1)",
    "plt.plot([1]); plt.close(); plt.plot([2, 3])",
]
REFUSED = {
    "plt.pie([1, 2])": "plt.pie()",
    "plt.plot([1]); plt.gca().twinx().plot([2])[0].set_color('r')": "ax.twinx()",
    "plt.plot([1]); (line,), = plt.errorbar([1], [2], 3)": "plt.errorbar()",
    "plt.bar([1], [2], yerr=[1])": "yerr=… of a patch",
    "plt.plot([1], marker='h')": "marker='h'",
    "plt.plot([1]); plt.yscale('logit')": "the scale 'logit'",
    "plt.imshow(np.ones((2, 2, 3))); plt.colorbar()": "imshow() of red, green and blue",
    "plt.plot(np.array(['2020-01', '2021-01'], 'M8[D]'), [1, 2])": "dates and times",
    "import datetime; plt.bar([datetime.date(2020, 1, 1)], [1])": "dates and times",
    "from matplotlib.colors import LogNorm; plt.imshow([[1]], norm=LogNorm())": (
        "matplotlib.colors.LogNorm()"
    ),
    "plt.subplot(121); plt.subplot(222)": "axes on different grids",
    "plt.subplots(subplot_kw={'projection': 'polar'})": "figure(subplot_kw=…)",
    "plt.scatter(*np.zeros((2, 10**6)))": "more than 20,000 points, bars or cells",
    "plt.bar(range(10**6), 1)": "more than 20,000 points, bars or cells",
    "plt.bar([str(n) for n in range(2000)], 1)": "more than 1,000 ticks",
    "plt.imshow(np.zeros((1000, 1000)))": "images of more than 500,000 values",
    "plt.plot(np.zeros(50_001))": "lines through more than 50,000 points",
    "for _ in range(21): plt.figure(); plt.plot([1])": "more than 20 figures from one cell",
    "plt.gca().xaxis.set_major_formatter(lambda *_: 1 / 0)": "a figure that raised ZeroDivision",
}
MISTAKES = ["plt.plot([1, 2], [1])", "plt.scatter([1, 2], [1])", "plt.bar([1, 2], [1, 2, 3])"]


def random_cell(rng):
    """A few calls in any order, since limits depend on what came before."""

    def some(count):
        return (rng.normal(size=count) * 10.0 ** rng.integers(-2, 3)).round(4).tolist()

    calls = [
        lambda: f"ax.plot({some(3)}, {some(3)})",
        lambda: f"ax.scatter({some(2)}, {some(2)})",
        lambda: f"ax.bar({some(2)}, {some(2)})",
        lambda: f"ax.barh({some(2)}, {some(2)}, left={some(1)})",
        lambda: f"ax.hist({some(9)}, 3)",
        lambda: f"ax.axhline({some(1)[0]})",
        lambda: f"ax.set_xlim({some(2)})",
        lambda: f"ax.set_ylim(bottom={some(1)[0]})",
        lambda: f"ax.set_yticks({sorted(some(2))})",
        lambda: f"ax.margins({rng.random():.2f})",
        lambda: "ax.invert_xaxis()",
    ]
    chosen = [rng.integers(5), *rng.integers(len(calls), size=4)]
    return "; ".join(["ax = plt.gca()", *(calls[at]() for at in chosen)])


RANDOM = [random_cell(np.random.default_rng(seed)) for seed in range(40)]


@pytest.fixture(scope="module")
def records():
    codes = [*DRAWN, *RANDOM, *REFUSED, *MISTAKES]
    return dict(zip(codes, record(codes), strict=True))


@pytest.mark.parametrize("code", DRAWN + RANDOM, ids=range(len(DRAWN + RANDOM)))
def test_a_readers_figure_is_recorded_as_matplotlib_has_it(records, code):
    assert_agrees(code, records[code])


@pytest.mark.parametrize("code", REFUSED)
def test_a_call_that_cannot_be_drawn_is_named_and_nothing_is_drawn(records, code):
    [only] = records[code]
    assert list(only) == ["refused"]
    assert only["refused"][0].startswith(REFUSED[code])


@pytest.mark.parametrize("code", MISTAKES)
def test_a_mistake_raises_as_it_does_in_matplotlib(records, code):
    assert "\nValueError: " in records[code]


@pytest.mark.parametrize(
    "damage",
    [
        lambda panel: panel["marks"][0]["y"].reverse(),
        lambda panel: panel["marks"][0]["style"].update(color="red"),
        lambda panel: panel["marks"].clear(),
        lambda panel: panel["x"]["limits"].reverse(),
        lambda panel: panel["y"]["scale"].update(name="log"),
        lambda panel: panel["y"]["labels"].reverse(),
        lambda panel: panel["x"].update(label="x"),
    ],
)
def test_the_comparison_notices_a_wrong_record(records, damage):
    [wrong] = copy.deepcopy(records[DRAWN[0]])
    damage(wrong["panels"][0])
    with pytest.raises(AssertionError):
        assert_agrees(DRAWN[0], [wrong])


@pytest.mark.slow
@pytest.mark.parametrize("lesson", QUICK, ids=lambda lesson: lesson.stem)
def test_a_lessons_figures_are_recorded_as_matplotlib_has_them(lesson):
    assert_agrees(code_of(lesson), recorded_figures()[lesson])
