"""The proof that the build makes of each coding task."""

import re

import numpy as np
import pytest

from lessonlib.site.tasks import inputs
from lessonlib.site.tasks.__main__ import main
from lessonlib.site.tasks.blocks import TaskCode, TaskError
from lessonlib.site.tasks.proof import hidden_checks, prove
from lessonlib.tasks import check
from tests.site import sample_lesson
from tests.site.mutants import mutants, refuse_mutants

TASK = {
    "label": "task-double",
    "stub": "def double(x):\n    ...",
    "solution": "def double(x):\n    return 2 * x",
    "wrongs": ["# That is\n# the square.\ndef double(x):\n    return x * x"],
    "checks": "double(2) == 4\ndouble(3) == 3 + 3  # Try three.",
}
FLAWS = {
    "the stub does not run: IndentationError": {"stub": "def double(x):"},
    "the stub already passes": {"stub": TASK["solution"]},
    "the solution fails. 1 of 2 checks pass": {"solution": "def double(x): return x + 2"},
    "wrong answer 1 passes every check": {"checks": "double(2) == 4\ndouble(0) == 0"},
    "wrong answer 1 must open with a comment": {"wrongs": ["def double(x): return x"]},
    "wrong answer 1 fails only by accident": {"wrongs": ["# Slip.\ndef double(x): return y"]},
    "wrong answer 1 must define a function": {"wrongs": ["# Slip.\ndef duble(x): return x"]},
    "would pass by always returning 6": {"checks": "double(3) == 6\ndouble(1 + 2) == 6"},
    "two inputs or more": {"checks": "double(3) == 6"},
    "cannot fail": {"checks": "double(3) == double(3)"},
    "as call == expected": {"checks": "double(3) > 5"},
    "six raised NameError": {"checks": "double(3) == six"},
    "line 2 of the checks": {"checks": "double(3) == 6\ndouble(3) = 6"},
    "right answer 1 fails": {"rights": ["def double(x): return x + 2"]},
    "must end by calling double": {"inputs": "x = numbers(n)"},
    "line 1 of the inputs, with n = 2, raised NameError": {"inputs": "x = y\ndouble(x)"},
    "gave only 4 new inputs": {"inputs": "double(n)"},
    "uses numbers, which cannot be written out": {"inputs": "double(numbers(n))"},
    "too large for the browser": {"inputs": "x = rng.integers(2**40, size=n)\ndouble(x)"},
    "too long for a reader": {"inputs": "x = numbers(500)\ndouble(x)"},
}
DRAWN = "x = numbers(n)\ndouble(x)"


def proved(**changes):
    return prove(TaskCode(**TASK | changes))


def proved_with(body, checks, inputs, **more):
    """A task whose function is ``f(A, B)``, tried against its mutants too."""
    wrong = "# Nothing.\ndef f(A, B): return 'nothing'"
    code = {"stub": "def f(A, B): ...", "solution": f"def f(A, B):\n    {body}", "wrongs": [wrong]}
    task = TaskCode(**TASK | code | more | {"checks": checks, "inputs": inputs})
    refuse_mutants(task, checks := prove(task))
    return checks


@pytest.mark.parametrize("problem", FLAWS)
def test_a_flawed_task_is_refused(problem):
    with pytest.raises(TaskError, match=re.escape(problem)):
        proved(**FLAWS[problem])


def test_a_wrong_answers_comment_reaches_whoever_makes_that_slip():
    checks = proved()
    assert check("double = lambda x: x**2", checks).message.endswith("That is the square.")
    assert check("double = lambda x: 4", checks).message.endswith("Try three.")


def test_a_check_keeps_its_own_input_and_nothing_of_the_reference():
    block = """from operator import add as reference
x = np.zeros(2)
double(x) == [0, 0]
x = np.ones(2)
x[0] = 3
wanted = reference(x, x)
double(x) == wanted"""
    checks = proved(checks=block)
    assert [each["setup"] for each in checks] == ["x = np.zeros(2)", "x = np.ones(2)\nx[0] = 3"]
    assert checks[1]["expected"] == "[6.0, 2.0]"
    assert not re.search("reference|wanted", str(checks))


def test_drawn_checks_are_the_same_each_time_and_start_small():
    checks = proved(inputs=DRAWN)
    assert checks == proved(inputs=DRAWN) and len(checks) == 14
    said = check("def double(x): return 2 * abs(x)", checks).message
    shown = re.search(r"x = np.array\((\[\S+, \S+\])\)\n.*\n.*\nExpected: (.*)", said)
    assert eval(shown[2]) == [2 * x for x in eval(shown[1])]


def test_hidden_checks_follow_the_secret_and_share_no_input_with_the_page():
    task = TaskCode(**TASK, inputs="x = rng.integers(40)\ndouble(x)")
    published = prove(task)
    first, again, other = (hidden_checks(task, published, seed) for seed in ("a", "a", "b"))
    assert first == again != other
    assert not {each["setup"] for each in first} & {each.get("setup") for each in published}


def test_any_drawn_value_is_written_out_as_itself():
    value = """[np.array([[1.5, -np.inf]]), np.array([True]), np.zeros((0, 2), int), (np.int64(1),),
        {("inf", b"a"): [None, set(), {2}]}]"""
    [drawn] = inputs.draw(f"x = {value}\nf(x)", {"np": np}, {"f"}, "", [2])
    exec(drawn["setup"], scope := {"np": np})
    assert repr(scope["x"]) == repr(eval(value.replace("np.int64", "int")))


def test_a_distribution_sums_to_one_and_has_no_ties():
    rng = np.random.default_rng(0)
    for size in range(1, 40):
        for p in [*inputs.distribution(rng, 3, size), inputs.distribution(rng, size)]:
            assert np.isclose(p.sum(), 1) and p.min() > 0 and len(set(p)) == size


def test_each_kind_of_slip_is_made():
    made = "\n".join(each.code for each in mutants("def f(A, B): return g(A, B.T)[i] - (A < B)"))
    swaps = ["def f(B, A)", "g(B.T, A)", "return (A < B) - g"]
    others = ["g(_transposed(A), ", "g(A, B)", "return A < B\n", "A > B", "A <= B", "[i + 1]"]
    assert [slip for slip in swaps + others if slip not in made] == []


SQUARE = "numbers(n, n)"
DIAGONAL = "I = np.eye(2)\nf(I, I) == [[1, 0], [0, 1]]\nf(2 * I, 3 * I) == [[6, 0], [0, 6]]"


def test_a_mutant_that_passes_fails_the_task_even_if_the_drawn_inputs_share_the_blind_spot():
    blind = "A, B = np.diag(numbers(n)), np.diag(numbers(n))\nf(A, B)"
    with pytest.raises(TaskError, match=r"still passes with `def f\(B, A\):`.*something else"):
        proved_with("return A @ B", DIAGONAL, blind)
    assert proved_with("return A @ B", DIAGONAL, blind.replace("np.diag(numbers(n))", SQUARE))


def test_a_comparison_needs_a_check_at_its_tie_unless_the_author_calls_the_mutant_right():
    task = (
        "return A if A < B else 2 * B",
        "f(1, 3) == 1\nf(4, 3) == 6",
        "A, B = numbers(2)\nf(A, B)",
    )
    with pytest.raises(TaskError, match=r"`A <= B` for `A < B`.*two sides are equal"):
        proved_with(*task)
    assert proved_with(*task, rights=["def f(A, B): return A if A <= B else 2 * B"])
    assert proved_with(task[0], task[1] + "\nf(3, 3) == 6", task[2])


def test_a_mutant_that_never_ends_is_stopped():
    drawn = "A, B = rng.integers(9, 99), n\nf(A, B)"
    assert proved_with("while A >= B: A -= B\n    return A", "f(7, 3) == 1\nf(6, 3) == 0", drawn)


def test_an_author_can_prove_a_page_without_running_it(tmp_path, capsys):
    page, flawed = tmp_path / "page.md", sample_lesson.TASK.replace("x + x", "x + 2")
    page.write_text(f"```{{code-cell}}\n1 / 0\n```\n\n{sample_lesson.TASK}")
    assert main([str(page)]) == 0
    page.write_text(f"\n{flawed}")
    assert main([str(page)]) == 1
    assert "page.md:2: Doubling: FAILED: the solution fails" in capsys.readouterr().out
