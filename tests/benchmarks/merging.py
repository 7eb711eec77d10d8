"""Byte-pair encoding against `tokenizers` on one thread, and how its cost grows with the text.

Both sides split the text by the same pattern, and start from the same bytes.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from lessonlib.corpora import annual_messages
from lessonlib.tokenizers import _PIECE, BPE
from tests.benchmarks.timing import Missing, Row, best_times

SIZE = 2048
ROUNDS = 5
GROWTH_TARGET = 13


def run() -> Iterator[Row | Missing]:
    if find_spec("tokenizers") is None:
        yield Missing("tokenizers", "pip install 'tokenizers<1'")
    else:
        os.environ["TOKENIZERS_PARALLELISM"] = "false"
        yield from _race(annual_messages(1790, 1824))

    prose = "\n".join(annual_messages(1790, 1850))
    yield from _growth("lines of prose", prose[:1_000_000])
    yield from _growth("one line with no spaces", "".join(filter(str.isalpha, prose))[:1_000_000])


def _race(lines: Sequence[str]) -> Iterator[Row]:
    ours, theirs = BPE.train(lines, SIZE), _train_peer(lines)
    _check_agreement(ours, theirs, lines)
    times = best_times(
        {"ours": partial(BPE.train, lines, SIZE), "theirs": partial(_train_peer, lines)}, ROUNDS
    )
    work = f"BPE, learning {SIZE} tokens"
    yield Row(work, "tokenizers", times["ours"], times["theirs"], 1.5, is_cost=True)

    # The peer keeps its cache of words from round to round. Ours starts afresh in each.
    jobs: dict[str, Callable[[], object]] = {
        "ours": partial(ours.encode_lines, lines, SIZE),
        "theirs": partial(_encode_peer, theirs, lines),
    }
    times = best_times(jobs, ROUNDS)
    yield Row("BPE, encoding that text", "tokenizers", times["ours"], times["theirs"], 1)


def _train_peer(lines: Sequence[str]) -> Any:
    peer = import_module("tokenizers")
    steps = peer.pre_tokenizers
    tokenizer = peer.Tokenizer(peer.models.BPE())
    tokenizer.pre_tokenizer = steps.Sequence(
        [
            steps.Split(peer.Regex(_PIECE), "isolated"),
            steps.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    trainer = peer.trainers.BpeTrainer(
        vocab_size=SIZE, initial_alphabet=steps.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator(lines, trainer)
    return tokenizer


def _encode_peer(tokenizer: Any, lines: Sequence[str]) -> list[list[int]]:
    return [line.ids for line in tokenizer.encode_batch_fast(lines, add_special_tokens=False)]


def _check_agreement(ours: BPE, theirs: Any, lines: Sequence[str]) -> None:
    """The peer numbers its bytes in another order, so it breaks some ties the other way."""
    their_tokens = _spellings(theirs)
    our_tokens = {ours.decode([index]) for index in range(len(ours))}
    shared = len(our_tokens & their_tokens) / len(our_tokens | their_tokens)
    our_length = len(ours.encode_lines(lines, SIZE)) - len(lines)
    length_ratio = our_length / sum(map(len, _encode_peer(theirs, lines)))
    if shared < 0.97 or abs(length_ratio - 1) > 0.001:
        raise AssertionError(
            f"the tokenizers share {shared:.1%} of their tokens, and ours gives "
            f"{length_ratio:.4f} times as many IDs"
        )


def _spellings(tokenizer: Any) -> set[str]:
    decoder = import_module("tokenizers").decoders.ByteLevel()
    return {decoder.decode([token]) for token in tokenizer.get_vocab()}


def _growth(kind: str, text: str) -> Iterator[Row]:
    short, long = text[: len(text) // 10].splitlines(), text.splitlines()
    bpe = BPE.train(long, SIZE)
    jobs: dict[str, Callable[[Sequence[str]], object]] = {
        "learning": partial(BPE.train, size=SIZE),
        "encoding": partial(bpe.encode_lines, end=SIZE),
    }
    for name, job in jobs.items():
        times = best_times({"short": partial(job, short), "long": partial(job, long)}, 3)
        work = f"BPE, {name} ten times the text, {kind}"
        yield Row(work, "a tenth of it", times["long"], times["short"], GROWTH_TARGET, is_cost=True)
