"""Answers that a learner might give to the course's own tasks, beyond those in their blocks."""

from functools import cache

import pytest

from lessonlib.site.tasks.pages import tasks_in
from lessonlib.site.tasks.proof import prove
from lessonlib.tasks import check
from tests.building import ROOT
from tests.site.mutants import refuse_mutants


def block(first="attend(N @ Q, N @ K, N @ V) @ P", second="norm(X + A)", norm="norm"):
    return f"""(lambda norm: lambda X, Q, K, V, P, W_1, W_2: (
        N := norm(X), A := {first}, X + A + np.maximum({second} @ W_1, 0) @ W_2)[-1])({norm})"""


def heads(each="attend(q[h], k[h], v[h])"):
    return f"""lambda Q, K, V, n: (lambda q, k, v: np.hstack([{each} for h in range(n)]))(
        *(np.split(M, n, axis=1) for M in (Q, K, V)))"""


def clip(squares="sum(np.sum(g * g) for g in gs)", factor="limit / s**0.5 if s > limit**2 else 1"):
    return f"lambda gs, limit: (lambda s: [g * ({factor}) for g in gs])({squares})"


def top_p(keep):
    return f"lambda p, share: (lambda kept: p * kept / p[kept].sum())({keep})"


def bits(total="-np.log2(p).sum()", length="len(line) + 1"):
    return f"lambda p, lines: {total} / sum({length} for line in lines)"


def decode(merged="spell(m[i - 256][0], m) + spell(m[i - 256][1], m)", errors="replace"):
    return f"""(spell := lambda i, m: bytes([i]) if i < 256 else {merged}) and (
        lambda ids, m: b"".join(spell(i, m) for i in ids).decode(errors={errors!r}))"""


def pairs(of="p", times="list(pairwise(p)).count(pair)"):
    return f"""lambda c: {{pair: sum(n * {times} for p, n in c.items())
        for p in c for pair in pairwise({of})}}"""


def nearest(score):
    return f"lambda E, i: max((j for j in range(len(E)) if j != i), key=lambda j: {score})"


def kneser_ney(freed="D * (C[c] > 0).sum() / C[c].sum()", shares="(C > 0).sum(0) / (C > 0).sum()"):
    return f"lambda C, c, D: (C[c] - D).clip(0) / C[c].sum() + {freed} * {shares}"


FUTURE = "np.triu(np.ones(s.shape, bool), s.shape[1] - len(s) + 1)"
COSINE = "E[i] @ E[j] / np.linalg.norm(E[j])"
LESSONS_NORM = "lambda X: (X - X.mean(1)[:, None]) / np.sqrt(X.var(1)[:, None] + 1e-5)"

#: For each task: an answer in another style that is right, and then some that are wrong.
ANSWERS = {
    "01-counts": [
        "lambda ids, n: np.eye(n)[ids[:-1]].T @ np.eye(n)[ids[1:]]",
        "lambda ids, n: (lambda I: I[ids[:-1]].T @ I[ids[1:]])(np.eye(max(2, max(ids) + 1)))",
        "lambda ids, n: np.eye(n)[ids[:-1][:4]].T @ np.eye(n)[ids[1:5]]",
    ],
    "01-dart": [
        "lambda p, dart: np.searchsorted(np.cumsum(p), dart, side='right')",
        "lambda p, dart: min(np.searchsorted(np.cumsum(p), dart, side='right'), 2)",
        "lambda p, dart: 0 if dart < p[0] else 1 if dart < p[0] + p[1] else len(p) - 1",
    ],
    "02-entropy": [
        "lambda c: -(c / c.sum()) @ np.log2(c / c.sum() + 1e-9)",
        "lambda c: round(-(c / c.sum()) @ np.log2(c / c.sum() + 1e-9), 2)",
        "lambda c: (c / c.sum()) @ np.ceil(-np.log2(c / c.sum() + 1e-9))",
    ],
    "02-perplexity": [
        "lambda q: np.exp(-np.log(q.astype(np.float32)).mean())",
        "lambda q: np.prod(1 / q) ** (1 / len(q))",
        "lambda q: round(2 ** -np.log2(q).mean())",
    ],
    "03-add-k": [
        "lambda C, k: [(row + k) / (row.sum() + k * len(row)) for row in C]",
        "lambda C, k: (C + k) / (C.sum(1)[:, None] + int(k * C.shape[1]))",
    ],
    "03-kneser-ney": [
        kneser_ney(),
        kneser_ney(shares="(C > 0).sum(1) / (C > 0).sum()"),
        kneser_ney(shares="(C > 0).sum(0) / (len(C) + 1)"),
    ],
    "04-lookup": [
        "lambda ids, n: np.array(ids)[:, None] == np.arange(n)",
        "lambda ids, n: np.array(sorted(ids)[::-1])[:, None] == np.arange(n)",
    ],
    "04-nearest": [
        nearest(COSINE),
        nearest(f"abs({COSINE})"),
        nearest("E[i] @ E[j] / (E[j] @ E[j])"),
        nearest("E[i] @ E[j] / abs(E[j]).sum()"),
        "lambda E, i: np.argsort(E @ E[i] / np.linalg.norm(E, axis=1))[-2]",
    ],
    "05-softmax": [
        "lambda Z: np.exp(Z - np.logaddexp.reduce(Z * 1.0, axis=1, keepdims=True))",
        "lambda Z: np.exp(abs(Z)) / np.exp(abs(Z)).sum(1, keepdims=True)",
    ],
    "05-gradient": [
        "lambda x, p, t: x[:, None] * (p - (np.arange(len(p)) == t))",
        "lambda x, p, t: (np.subtract.at(p, t, 1), np.outer(x, p))[1]",
        "lambda x, p, t: np.outer(x.astype(int), p - (np.arange(len(p)) == t))",
    ],
    "06-forward": [
        "lambda c, E, W, b: softmax(W.T @ np.hstack([E[i] for i in c]) + b)",
        "lambda c, E, W, b: softmax(np.hstack([E[c[0]], E[c[1]]]) @ W + b)",
        "lambda c, E, W, b: softmax(np.maximum(E[c].ravel(), 0) @ W + b)",
    ],
    "06-nudge": [
        "lambda E, c, s, r: E - r * np.eye(len(E))[c].T @ s.reshape(len(c), -1)",
        "lambda E, c, s, r: E - r * np.eye(len(E))[c].T @ s.reshape(2, -1)",
        "lambda E, c, s, r: (np.subtract.at(E, c, r * s.reshape(len(c), -1)), E)[1]",
    ],
    "07-averaging-matrix": [
        "lambda T, w: (np.tri(T) - np.tri(T, k=-w)) / np.arange(1, T + 1).clip(0, w)[:, None]",
        "lambda T, w: (M := np.tri(T) - np.tri(T, k=-w if w < 3 else -T)) / M.sum(1)[:, None]",
    ],
    "07-running-mean": [
        "lambda m, n, new: m + (new - m).sum(0) / (n + len(new))",
        "lambda m, n, new: (n * m + (new[0] + new[-1]) * len(new) / 2) / (n + len(new))",
    ],
    "08-causal-mask": [
        f"lambda s: np.where({FUTURE}, -1e9, s)",
        f"lambda s: (np.putmask(s, {FUTURE}, -np.inf), s)[1]",
        f"lambda s: np.where({FUTURE}, -100, s)",
        f"lambda s: np.where({FUTURE}, -1e9 * s, s)",
    ],
    "08-weights": [
        "lambda q, K: softmax([k @ q * len(k) ** -0.5 for k in K])",
        "lambda q, K: softmax(K @ q / np.ceil(len(q) / 2))",
        "lambda q, K: softmax(abs(K @ q) / len(q) ** 0.5)",
    ],
    "09-held-out": [
        "lambda P, ts: sum(-np.log(p[t]) for p, t in zip(P, ts)) / len(P) / np.log(2)",
        "lambda P, ts: -np.log2(np.prod([p[t] for p, t in zip(P, ts)])) / len(P)",
        "lambda P, ts: np.median([-np.log2(p[t]) for p, t in zip(P, ts)])",
    ],
    "09-mixture": [
        "lambda p, q, s: np.log2(1 / (p + s * (q - p))).mean()",
        "lambda p, q, s: np.median(np.log2(1 / (p + s * (q - p))))",
    ],
    "10-pairs": [pairs(), pairs(times="p.count(''.join(pair))"), pairs(of="p.strip()")],
    "10-decode": [
        decode(),
        decode(merged="bytes([m[i - 256][0]]) + spell(m[i - 256][1], m)"),
        decode(merged="spell(m[i - 256][0], m) + bytes([m[i - 256][1]])"),
        decode(errors="ignore"),
    ],
    "10-bits": [
        bits(),
        bits(total="-np.log2(np.prod(p))"),
        bits(length="len(line.replace(' ', '')) + 1"),
        bits(length="len(line.strip()) + 1"),
    ],
    "11-heads": [
        heads(),
        heads("attend(np.ones(q[h].shape), k[h], v[h])"),
        heads("attend(q[0], k[h], v[h])"),
        heads("attend(q[h] * q[h].shape[1] ** 0.5, k[h], v[h])"),
        heads("attend(q[h] / n**0.5, k[h], v[h])"),
    ],
    "11-block": [
        block(norm=LESSONS_NORM),
        block("attend(N @ K, N @ Q, N @ V) @ P"),
        block("attend(N @ Q, N @ K, N @ V) @ P.T"),
        block(second="norm(N + A)"),
        block(norm="lambda X: (X - X.mean(1)[:, None]) / X.std(1, ddof=1)[:, None]"),
    ],
    "11-residual-back": [
        "lambda f, x: (f(x)[0] + x, lambda d: f(x)[1](d) + d)",
        "lambda f, x: (f(x)[0] + x, lambda d: d * (1 + f(x)[1](1)))",
        "lambda f, x: (f(x)[0] + x, lambda d: d * (1 + f(x)[1](np.ones(d.shape))))",
        "lambda f, x: (f(x)[0] + x, lambda d: np.add(d, f(x)[1](d), out=d))",
    ],
    "12-clip": [
        clip(factor="min(1, limit / (s**0.5 + 1e-6))"),
        clip("sum(g @ g for g in gs)"),
        clip(factor="limit / s**0.5 if s > limit else 1"),
        clip(factor="limit / s**0.5 if s > 1 else 1"),
        clip(factor="1 / s**0.5 if s > 1 else 1"),
        clip("sum(np.linalg.norm(g, 2) ** 2 for g in gs)"),
    ],
    "12-top-p": [
        top_p(
            "(np.sort(p)[::-1].cumsum() - np.sort(p)[::-1] < share)[p.argsort()[::-1].argsort()]"
        ),
        top_p("np.array([p[p > each].sum() < share for each in p])"),
        top_p("(np.sort(p)[::-1].cumsum() - np.sort(p)[::-1] < share)[p.argsort()[::-1]]"),
    ],
    "14-shared-keys": [
        "lambda Q, K: [q @ K[h * len(K) // len(Q)].T for h, q in enumerate(Q)]",
        "lambda Q, K: [q @ K[int(h >= len(Q) / 2)].T for h, q in enumerate(Q)]",
    ],
}


@cache
def tasks():
    pages = (page.read_text(encoding="utf-8") for page in ROOT.glob("docs/lessons/*.md"))
    return {code.label: code for page in pages for code in (task.code for task in tasks_in(page))}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("label", sorted(tasks()))
def test_another_style_passes_and_no_near_miss_or_mutant_does(label):
    task = tasks()[label]
    assert task.inputs, "a task needs an inputs block to be tried against mutants, or graded"
    refuse_mutants(task, checks := prove(task))
    for at, answer in enumerate(ANSWERS.get(label.removeprefix("task-"), ())):
        report = check(f"{task.stub}\n{min(task.asked)} = {answer}", checks)
        assert report.passed if at == 0 else "The first that fails" in report.message, answer
        assert "NameError" not in report.message, answer


def test_every_answer_is_to_a_task():
    assert {f"task-{name}" for name in ANSWERS} <= tasks().keys()
