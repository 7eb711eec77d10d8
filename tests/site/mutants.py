"""Small slips, made by machine in a task's solution, which its checks should catch.

A slip is two arguments swapped, a matrix transposed, a term or a call dropped, a sign or a
comparison flipped, or an index shifted. A mutant that passes is compared with the solution, on
more draws and on the checks' arrays with noise added.

``python -m tests.site.mutants PAGE.md`` tries the tasks of any page.
"""

import ast
import copy
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lessonlib.site.tasks.blocks import Check, TaskCode, TaskError
from lessonlib.site.tasks.inputs import generator
from lessonlib.site.tasks.pages import tasks_in
from lessonlib.site.tasks.proof import (
    _SPARE,
    _complete,
    _drawn,
    _has_source,
    _load,
    _load_with_limit,
    _passes,
    _quietly,
    prove,
)
from lessonlib.tasks import judge

_REVERSED = {
    ast.Lt: ast.Gt,
    ast.LtE: ast.GtE,
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
_OTHER_SIDE_OF_A_TIE = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_INVERSE = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult}


class Mutant(NamedTuple):
    """The solution with one change."""

    change: str
    code: str
    #: If the change matters only at a tie: the solution, made to raise an error when it meets one.
    tie_alarm: str | None = None


def transposed(value: Any) -> Any:
    """Unlike ``.T``, it fails on a vector, so no time goes on a change that does nothing."""
    return value.mT


def untied(left: Any, right: Any) -> Any:
    if np.any(left == right):
        raise ValueError("a tie")
    return left


#: What a mutant's code may call.
HELPERS = {"_transposed": transposed, "_untied": untied}


def mutants(solution: str) -> Iterator[Mutant]:
    tree = ast.parse(solution)
    seen = {ast.unparse(tree)}
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        if id(node) in called or _is_numpy(node):
            continue
        for changed, alarm in [*((each, None) for each in _slips(node)), *_tie_slips(node)]:
            if (code := _replaced(tree, node, changed)) not in seen:
                seen.add(code)
                old, new = (ast.unparse(each).partition("\n")[0] for each in (node, changed))
                change = f"`{new}` for `{old}`, on its line {getattr(node, 'lineno', 1)}"
                yield Mutant(change, code, _replaced(tree, node, alarm) if alarm else None)


def _is_numpy(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == "np"


def _slips(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.FunctionDef(args=parameters):
            for swapped in _swaps(parameters.args):
                yield _with(node, args=_with(parameters, args=swapped))
        case ast.Call(function, arguments):
            yield from (_with(node, args=swapped) for swapped in _swaps(arguments))
            yield from (each for each in arguments[:1] if not isinstance(each, ast.Starred))
            if isinstance(function, ast.Attribute) and not _is_numpy(function.value):
                yield function.value
        case ast.BinOp(left, operator, right):
            yield from (left, right)
            if not isinstance(operator, ast.Mult | ast.BitAnd | ast.BitOr):  # + also joins lists
                yield ast.BinOp(right, operator, left)
            if inverse := _INVERSE.get(type(operator)):
                yield ast.BinOp(left, inverse(), right)
        case ast.AugAssign(target, operator, value):
            yield ast.Assign([target], value, lineno=node.lineno)
            if inverse := _INVERSE.get(type(operator)):
                yield _with(node, op=inverse())
        case ast.BoolOp(values=terms):
            yield from terms
        case ast.IfExp(_, first, second):
            yield from (first, second)
        case ast.UnaryOp(operand=term) | ast.Attribute(term, "T" | "mT"):
            yield term
        case ast.Compare(left, [comparison], right) if type(comparison) in _REVERSED:
            yield ast.Compare(left, [_REVERSED[type(comparison)]()], right)
        case ast.Name(ctx=ast.Load()):
            yield ast.Call(ast.Name("_transposed"), [node], [])
        case ast.Subscript(slice=index):
            yield from (_with(node, slice=shifted) for shifted in _shifts(index))
        case ast.Constant(bool(flag)):
            yield ast.Constant(not flag)
        case ast.Constant(int(number)):
            yield from (ast.Constant(number + 1), ast.Constant(number - 1))


def _tie_slips(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    match node:
        case ast.Compare(left, [comparison], [right]) if type(comparison) in _OTHER_SIDE_OF_A_TIE:
            alarm = _with(node, left=ast.Call(ast.Name("_untied"), [left, right], []))
            yield _with(node, ops=[_OTHER_SIDE_OF_A_TIE[type(comparison)]()]), alarm


def _shifts(index: ast.expr) -> Iterator[ast.AST]:
    match index:
        case ast.Tuple(parts):
            yield from (ast.Tuple(swapped) for swapped in _swaps(parts))
            for place, part in enumerate(parts):
                for shifted in _shifts(part):
                    yield _with(index, elts=[*parts[:place], shifted, *parts[place + 1 :]])
        case ast.Slice():
            for end in ("lower", "upper"):
                if bound := getattr(index, end):
                    yield from (_with(index, **{end: shifted}) for shifted in _shifts(bound))
        case ast.Constant() | ast.Starred():
            pass
        case _:
            yield from (ast.BinOp(index, way, ast.Constant(1)) for way in (ast.Add(), ast.Sub()))


def _swaps(items: list[Any]) -> Iterator[list[Any]]:
    for i, j in combinations(range(len(items)), 2):
        swapped = list(items)
        swapped[i], swapped[j] = items[j], items[i]
        yield swapped


def _with(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _replaced(tree: ast.AST, old: ast.AST, new: ast.AST) -> str:
    """`deepcopy` takes whatever its memo holds for an object as that object's copy."""
    return ast.unparse(copy.deepcopy(tree, {id(old): new}))


@_quietly()
def refuse_mutants(task: TaskCode, checks: list[Check]) -> None:
    """A mutant may pass only if no other input tells it from the solution."""
    solved = _load(f"{task.stub}\n{task.solution}", "the solution")
    probes = _drawn(task, solved, "spare", _SPARE, []) + _disturbed(task, solved, checks)
    judge(solved, checks + probes)
    most_turns = 3 * solved["_turns"][0] + 100
    excused = {ast.unparse(ast.parse(right)) for right in task.rights}

    def passes(code: str, these: list[Check]) -> bool:
        try:
            return _passes(_load_with_limit(f"{task.stub}\n{code}", most_turns, **HELPERS), these)
        except Exception:  # the change was to code outside a function
            return False

    for mutant in mutants(task.solution):
        if mutant.code in excused or not passes(mutant.code, checks):
            continue
        if mutant.tie_alarm and passes(mutant.tie_alarm, checks):
            remedy = "Add a check in which the two sides are equal."
        elif not passes(mutant.code, probes):
            remedy = "It computes something else, so add a check or vary the inputs more."
        else:
            continue
        raise TaskError(
            f"the solution still passes with {mutant.change}. {remedy} If it is right for every "
            f"input that the task allows, put it in a ```right block:\n{mutant.code}"
        )


def _disturbed(task: TaskCode, solved: dict[str, Any], checks: list[Check]) -> list[Check]:
    """The checks with noise on their arrays, since an inputs block may have a blind spot too."""
    probes = []
    for number, each in enumerate(checks):
        setup = f"from tests.site.mutants import disturb\n{each.get('setup', '')}\n" + "".join(
            f"{name} = disturb({name}, {number})\n" for name in sorted(task.asked)
        )
        probe = {"setup": setup, "call": each["call"]}
        with suppress(TaskError):  # the noise made an input that the solution does not take
            probe = _complete(task, solved, probe, probe)
            if "nan" not in probe["expected"] and _has_source(probe["expected"]):
                probes.append(probe)
    return probes


def disturb(function: Callable[..., object], seed: int) -> Callable[..., object]:
    """`function`, given noisy floats. What was positive stays so, as does a distribution."""
    rng = generator(str(seed))

    def noisy(value: object) -> object:
        if isinstance(value, list):
            return list(map(noisy, value))
        if not (isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.ndim):
            return value
        moved = 0.7 * value + 0.3 * rng.random(value.shape)
        if np.all(value >= 0) and np.allclose(value.sum(axis=-1), 1):
            return moved / moved.sum(axis=-1, keepdims=True)
        return moved

    return lambda *arguments, **keywords: function(*map(noisy, arguments), **keywords)


if __name__ == "__main__":
    for page in sys.argv[1:]:
        for written in tasks_in(Path(page).read_text(encoding="utf-8-sig")):
            try:
                refuse_mutants(written.code, prove(written.code))
            except TaskError as error:
                sys.exit(f"{page}:{written.line}: {written.title}: {error}")
