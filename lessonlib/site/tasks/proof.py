"""Turns a task's blocks into what `lessonlib.tasks.check` takes, and tries the task out."""

import ast
import copy
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO
from itertools import takewhile
from typing import Any

from lessonlib.site.tasks.blocks import Check, TaskCode, TaskError, functions_in, read_checks
from lessonlib.site.tasks.inputs import draw
from lessonlib.tasks import check, find_fault, judge, load, read_value, run, source_of

#: The `n` of each run of an inputs block: for the page, for judging the page's checks, for marks.
_PUBLISHED, _SPARE, _HIDDEN = sorted([2, 3, 4, 5] * 3), [2, 3, 4, 5, 6] * 6, [*range(2, 10)] * 4
_FEWEST_DRAWS = 6
_LONGEST_FIRST_INPUT = 1000
_TOLERANCE = 1e-4


def prove(task: TaskCode) -> list[Check]:
    """The task's checks. Raises `TaskError` if they could mislead the reader."""
    with _quietly():
        _load(task.stub, "the stub")
        solved = _load(f"{task.stub}\n{task.solution}", "the solution")
        checks = [_complete(task, solved, *pair) for pair in read_checks(task.checks)]
        if len(set(map(_input, checks))) < 2:
            raise TaskError("it needs checks on two inputs or more")
        if not task.asked:
            raise TaskError("the solution must define a function of the stub")
        _must_pass(solved, "the solution", checks)
        spare = []
        if task.inputs is not None:
            checks += (drawn := _drawn(task, solved, "", _PUBLISHED, checks))
            if len(drawn[0].get("setup", "")) > _LONGEST_FIRST_INPUT:
                raise TaskError("its first input is too long for a reader to follow; draw less")
            spare = _drawn(task, solved, "spare", _SPARE, [])
            _must_pass(solved, "a second run of the solution", drawn)
        if check(task.stub, checks).passed:
            raise TaskError("the stub already passes")
        for number, right in enumerate(task.rights, start=1):
            what = f"right answer {number}"
            _must_pass(_load(f"{task.stub}\n{right}", what), what, checks + spare)
        for number, wrong in enumerate(task.wrongs, start=1):
            _note_slip(task.stub, wrong, f"wrong answer {number}", checks)
        for name in sorted(task.asked):
            _refuse_constants(load(f"{task.stub}\n{task.solution}"), name, checks)
        return checks


def hidden_checks(task: TaskCode, published: list[Check], secret: str) -> list[Check]:
    """Checks on inputs that nobody can know without the `secret`, and that are not `published`."""
    if task.inputs is None:
        raise TaskError("it needs an ```inputs block, from which to draw hidden checks")
    with _quietly():
        solved = load(f"{task.stub}\n{task.solution}")
        checks = _drawn(task, solved, f"secret {secret}", _HIDDEN, published)
        # No author has seen these draws, and at a rare one, rounding may part two right answers.
        rights = [load(f"{task.stub}\n{right}") for right in task.rights]
        return [each for each in checks if all(_passes(right, [each]) for right in rights)]


@contextmanager
def _quietly() -> Iterator[None]:
    """Wrong answers overflow and divide by zero: that is what makes them wrong."""
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
        yield


def _load(code: str, what: str) -> dict[str, Any]:
    if not (report := check(code, [])).passed:
        raise TaskError(
            report.message.replace("Your code did not run.\n", f"{what} does not run: ")
        )
    return _load_with_limit(code, 10**7)


def _load_with_limit(code: str, most_turns: int, **given: object) -> dict[str, Any]:
    """Once the code's loops have turned `most_turns` times in all, they raise an error."""
    turns = [0]

    def turn() -> None:
        turns[0] += 1
        if turns[0] > most_turns:
            raise RuntimeError("a loop does not end")

    tree = ast.parse(code)
    for node in ast.walk(tree):
        if isinstance(node, ast.For | ast.While):
            node.body.insert(0, ast.Expr(ast.Call(ast.Name("_turn", ast.Load()), [], [])))
    return load(ast.fix_missing_locations(tree), _turn=turn, _turns=turns, **given)


def _input(check: Check) -> tuple[str, str]:
    return check.get("setup", ""), check["call"]


def _complete(task: TaskCode, solved: dict[str, Any], given: Check, working: Check) -> Check:
    """Only the value of `working` is kept, so that no notebook holds the way to it."""
    try:
        outcome = run(solved, *_input(working))
    except Exception as error:
        text = "\n".join(_input(working)).strip() if working is given else working["call"]
        raise TaskError(f"{text} raised {type(error).__name__}: {error}") from None
    found = given | {"expected": source_of(outcome.result)}
    found["tolerance"] = task.tolerance or (task.inputs and _TOLERANCE)
    with suppress(Exception):  # the solution's failure is reported later
        changed = (outcome if working is given else run(solved, *_input(given))).changed
        found["keeps_arguments"] = not changed
    return {key: value for key, value in found.items() if value}


def _drawn(
    task: TaskCode, solved: dict[str, Any], seed: str, sizes: Iterable[int], known: list[Check]
) -> list[Check]:
    seen, checks = set(map(_input, known)), []
    for each in draw(task.inputs or "", solved, task.asked, f"{task.label} {seed}", sizes):
        if _input(each) not in seen:
            seen.add(_input(each))
            checks.append(_complete(task, solved, each, each))
            checks[-1]["drawn"] = True
            if not _has_source(result := checks[-1]["expected"]) or result == "None":
                raise TaskError("\n".join([f"the solution gives {result} for", *_input(each)]))
    if len(checks) < _FEWEST_DRAWS:
        raise TaskError(f"its inputs block gave only {len(checks)} new inputs; vary them more")
    return checks


def _has_source(result: str) -> bool:
    """A generator or a function, for example, has none."""
    try:
        read_value(result)
    except (SyntaxError, NameError):
        return False
    return True


def _must_pass(namespace: dict[str, Any], what: str, checks: list[Check]) -> None:
    if not (report := judge(namespace, checks)).passed:
        raise TaskError(f"{what} fails. {report.message}")


def _passes(namespace: dict[str, Any], checks: Iterable[Check]) -> bool:
    return not any(find_fault(namespace, each) for each in checks)


def _note_slip(stub: str, wrong: str, what: str, checks: list[Check]) -> None:
    """A reader who fails as this wrong answer does is told its opening comment."""
    comment = takewhile(lambda line: line.startswith("#"), wrong.splitlines())
    if not (advice := " ".join(line.lstrip("# ") for line in comment)):
        raise TaskError(f"{what} must open with a comment that tells the reader the slip")
    namespace = _load(f"{stub}\n{wrong}", what)
    if not functions_in(stub) & functions_in(wrong):
        raise TaskError(f"{what} must define a function of the stub")
    failed = [each for each in checks if find_fault(namespace, each)]
    if not failed:
        raise TaskError(f"{what} passes every check; add one that catches it")
    # A reader is shown only the first failure, and the drawn checks would make the page heavy.
    for each in [failed[0], *(each for each in failed[1:] if "drawn" not in each)]:
        try:
            result = run(namespace, *_input(each)).result
        except NameError as error:
            raise TaskError(f"{what} fails only by accident: {error}") from None
        except Exception:
            each.setdefault("advice", advice)
            continue
        if _has_source(slip := source_of(result)):
            each.setdefault("slips", {}).setdefault(slip, advice)


def _refuse_constants(namespace: dict[str, Any], name: str, checks: list[Check]) -> None:
    """Try each result that the solution gives as the result for every input."""
    solution, results = namespace[name], []

    def recorded(*arguments: object, **keywords: object) -> object:
        results.append(copy.deepcopy(result := solution(*arguments, **keywords)))
        return result

    namespace[name] = recorded
    judge(namespace, checks)
    if not results:
        raise TaskError(f"no check calls {name}")
    for result in results:
        namespace[name] = lambda *_, _result=result, **__: copy.deepcopy(_result)
        if _passes(namespace, checks):
            raise TaskError(f"{name} would pass by always returning {result!r}; vary the checks")
