"""The transformer at its default size, on one thread: a step's speed in processor time.

PyTorch starts from the same parameters and reads the same batches. Without dropout, which the two
draw differently, they must have the same loss at every step. It runs in a process of its own, since
our training changes how a process keeps its memory.
"""

import copy
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from multiprocessing import get_context
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from lessonlib._arguments import Floats, Ints
from lessonlib.corpora import annual_messages
from lessonlib.neural import RECIPE, Design, Transformer, TransformerModel
from lessonlib.neural.batches import Windows
from lessonlib.neural.optimizers import AdamW
from lessonlib.neural.training import loop
from lessonlib.text import BOS, Corpus
from tests.benchmarks.timing import Missing, Row, best_times

ROUNDS, STEPS = 7, 20
RATE, WEIGHT_DECAY, GAMMA_S, CLIP = 0.001, 0.5, 0.99, 1.0

Batches = list[tuple[Ints, Ints]]


def run() -> Iterator[Row | Missing]:
    """A training step against eager PyTorch, for the default block and the plain one."""
    corpus = Corpus.from_lines(annual_messages(1790, 1824), "bpe2048")
    with threadpool_limits(1):
        if find_spec("torch") is None:
            yield Missing("PyTorch", "pip install torch")
        else:
            with ProcessPoolExecutor(1, get_context("spawn")) as apart:
                yield from _steps(apart, corpus)


def _steps(apart: Executor, corpus: Corpus) -> Iterator[Row]:
    usual, vocabulary = TransformerModel(), corpus.vocabulary
    windows = Windows(corpus, usual.context_length, usual.batch_size, np.random.default_rng(0))
    batches = list(islice(windows, STEPS + 1))

    def start(design: Design, dropout: float) -> Transformer:
        sizes = vocabulary.n_inputs, vocabulary.n_outputs
        return Transformer(*sizes, design, dropout=dropout, line_start=vocabulary[BOS])

    for design in (RECIPE, Design()):
        ours = _train_ours(start(design, 0), batches)
        theirs = apart.submit(_train_torch, start(design, 0), batches).result()
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3)

    for label, network, target in [
        ("", start(RECIPE, usual.dropout), 1.3),
        (", without dropout", start(RECIPE, 0), None),
        (", with the plain block", start(Design(), usual.dropout), None),
    ]:
        rounds = [
            (
                _step_time(_train_ours, network, batches),
                apart.submit(_step_time, _train_torch, network, batches).result(),
            )
            for _ in range(ROUNDS)
        ]
        step = dict(zip(("ours", "torch"), np.min(rounds, axis=0).tolist(), strict=True))
        work = f"A transformer's step{label}"
        yield Row(work, "eager PyTorch, fused AdamW", step["ours"], step["torch"], target)
        if target:
            least = _operations(network, batches[0][0].size) / _peak_rate()
            work = f"That step, at {least / step['ours']:.0%} of the matrix multiply's peak"
            yield Row(work, "its products at that peak", step["ours"], least, is_cost=True)


def _step_time(
    train: Callable[[Transformer, Batches], Floats], network: Transformer, batches: Batches
) -> float:
    began = time.process_time()
    train(network, batches)
    return (time.process_time() - began) / len(batches)


def _operations(network: Transformer, n_tokens: int) -> int:
    """The arithmetic of a step's products, each of which is done once forward and twice back."""
    design = network.design
    width = design.width
    a_block = 12 * width**2 + 2 * design.context_length * width
    return 3 * 2 * n_tokens * (design.blocks * a_block + width * network.n_outputs)


def _peak_rate(size: int = 1536) -> float:
    """Operations a second in one large float32 product."""
    a, b, out = np.ones((3, size, size), dtype=np.float32)
    work = {"one": lambda: np.matmul(a, b, out=out)}
    return 2 * size**3 / best_times(work, ROUNDS, time.process_time)["one"]


def _train_ours(start: Transformer, batches: Batches) -> Floats:
    """Each batch's loss, with a step after all but the last."""
    optimizer, rng = AdamW(WEIGHT_DECAY, gamma_s=GAMMA_S), np.random.default_rng(0)
    network = copy.deepcopy(start)
    losses = np.zeros(STEPS + 1)
    list(loop(network, iter(batches), optimizer, [RATE] * STEPS, CLIP, rng, losses))
    return losses


def _train_torch(start: Transformer, batches: Batches) -> Floats:
    torch = import_module("torch")
    torch.set_num_threads(1)
    # PyTorch's layers keep their matrices the other way round.
    p = {
        name: torch.tensor(w.T.copy() if name.endswith("weights") else w, requires_grad=True)
        for name, w in start.parameters.items()
    }
    groups = [
        {"params": [w for w in p.values() if w.ndim > 1], "weight_decay": WEIGHT_DECAY},
        {"params": [w for w in p.values() if w.ndim == 1], "weight_decay": 0},
    ]
    optimizer = torch.optim.AdamW(groups, RATE, betas=(0.9, GAMMA_S), fused=True)
    losses = []
    for ids, targets in batches:
        scores = _torch_scores(torch, start, p, torch.from_numpy(ids))
        loss = torch.nn.functional.cross_entropy(
            scores.flatten(0, 1), torch.from_numpy(targets).flatten()
        )
        optimizer.zero_grad()
        loss.backward()
        losses.append(loss.item())
        if len(losses) <= STEPS:
            torch.nn.utils.clip_grad_norm_(p.values(), CLIP)
            optimizer.step()
    return np.array(losses)


def _torch_scores(torch: Any, like: Transformer, p: dict[str, Any], ids: Any) -> Any:
    """The plain block, or `RECIPE`, with PyTorch's own kernel wherever it has one."""
    f, design = torch.nn.functional, like.design
    is_plain = design == Design()

    def norm(x: Any, name: str) -> Any:
        if is_plain:
            return f.layer_norm(x, [like.width], p[f"{name}.gain"], p[f"{name}.bias"])
        return f.rms_norm(x, [like.width], p[f"{name}.gain"], like.epsilon)

    def linear(x: Any, name: str) -> Any:
        return f.linear(x, p[f"{name}.weights"], p.get(f"{name}.bias"))

    def prepare(x: Any) -> Any:
        pairs = f.rms_norm(x, [design.head_size], eps=like.epsilon).unflatten(-1, (-1, 2))
        return torch.view_as_real(torch.view_as_complex(pairs) * turns).flatten(-2)

    index = torch.arange(ids.shape[1])
    line_starts = (index * (ids == like.line_start)).cummax(1).values
    visible = ((index <= index[:, None]) & (index >= line_starts[..., None]))[:, None]
    x, places = f.embedding(ids, p["embeddings"]), index - line_starts
    if is_plain:
        x = x + f.embedding(places, p["positions"])
    else:
        angles = places[..., None, None] * torch.from_numpy(design.frequencies()).float()
        turns = torch.complex(angles.cos(), angles.sin())
    for block in (f"block{i}" for i in range(like.blocks)):
        qkv = linear(norm(x, f"{block}.attention_norm"), f"{block}.qkv")
        q, k, v = (part.unflatten(2, (like.heads, -1)) for part in qkv.chunk(3, 2))
        if not is_plain:
            q, k = prepare(q), prepare(k)
        heads = f.scaled_dot_product_attention(*(t.transpose(1, 2) for t in (q, k, v)), visible)
        mixed = heads.transpose(1, 2).flatten(2)
        x = x + f.dropout(linear(mixed, f"{block}.projection"), like.dropout)
        hidden = f.relu(linear(norm(x, f"{block}.feed_forward_norm"), f"{block}.expand"))
        bent = hidden if is_plain else hidden * hidden
        x = x + f.dropout(linear(bent, f"{block}.contract"), like.dropout)
    return f.linear(norm(x, "final_norm"), p["embeddings"][: like.n_outputs])
