"""The one training loop."""

import copy
import inspect
import math
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, Generic, Literal, Protocol, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lessonlib._arguments import (
    Floats,
    Ints,
    Seed,
    check_count,
    check_not_negative,
    check_positive,
)
from lessonlib._fast.memory import keep_freed_memory
from lessonlib.model import State
from lessonlib.neural._state import packed, part, under, unpacked
from lessonlib.neural.layers import Arrays
from lessonlib.neural.optimizers import (
    AdamW,
    GradientDescent,
    Muon,
    Optimizer,
    length_of,
    rate_at,
    shrink,
)

#: Each is called as ``watch(steps_done, steps, loss)`` after every step of every run.
watchers: list[Callable[[int, int, float], object]] = []

# Training has diverged when the loss is this many times that of its start, or of a blind guess.
_DIVERGED = 100
# A copy of good parameters is kept at each of this many first steps, and then this often.
_COPY_EVERY = 10


class Diverged(ValueError):
    """The loss ran away. The network goes back to the last good copy that the run kept."""


@runtime_checkable
class Stateful(Protocol):
    """An optimizer or a source of batches that can be stopped and resumed."""

    def state(self) -> State:
        """All that its next step depends on."""

    def load_state(self, state: State) -> None:
        """Take back what `state` gave."""


class Trainable(Protocol):
    """What training needs of a `Network` or a `Transformer`."""

    parameters: Arrays
    n_outputs: int

    def as_rows(self, contexts: ArrayLike, targets: ArrayLike) -> tuple[Ints, Ints]:
        """The checked inputs and targets, one example a row."""

    def loss_and_gradients(
        self, contexts: Ints, targets: Ints, rng: np.random.Generator | None, /
    ) -> tuple[float, Arrays]:
        """One pass forward and back. Dropout draws from `rng`."""


Net = TypeVar("Net", bound=Trainable)


@dataclass(frozen=True, eq=False)
class History(Generic[Net]):
    """What `train` recorded."""

    #: Entry k is the loss in nats after k steps, so the first is the untrained network's. With
    #: minibatches, each is measured on the next batch alone.
    losses: Floats
    #: For each step asked for, a copy of the network after that many steps.
    snapshots: dict[int, Net]
    #: If a `TransformerModel` had a validation text, its loss in nats after some numbers of steps.
    validation: dict[int, float] = field(default_factory=dict)


def train(
    network: Net,
    contexts: ArrayLike,
    targets: ArrayLike,
    *,
    steps: int,
    learning_rate: float,
    optimizer: Literal["gd", "adam", "muon"] | Optimizer = "gd",
    batch_size: int | None = None,
    decay: bool = False,
    warm_up: int = 0,
    weight_decay: float = 0.0,
    clip: float | None = None,
    snapshots: Iterable[int] = (),
    progress: Callable[..., object] | None = None,
    seed: Seed = 0,
) -> History[Net]:
    """Lower the network's loss on context/target rows, changing its parameters in place.

    The network is a `Network` or a `Transformer`. Each step uses every row, or the next
    `batch_size` rows of an order shuffled from `seed`. The optimizer is plain gradient descent
    (``"gd"``), ``"adam"``, which `weight_decay` turns into AdamW, ``"muon"``, or an
    `optimizers.Optimizer` object. The learning rate climbs over the first
    `warm_up` steps; with `decay`, it then falls in a straight line towards zero. A gradient longer
    than `clip` is shrunk to that length.

    A copy of the network is kept after each number of steps in `snapshots`.
    ``progress(steps_done, steps)`` is called after every step; if it has a parameter named
    ``loss``, it is given that too. A loss that runs away raises `Diverged`.

    >>> from lessonlib.neural import Network
    >>> network = Network(2, 2, context_length=1, width=2)
    >>> history = train(network, [[0], [1]], [1, 0], steps=200, learning_rate=0.5)
    >>> network.probabilities([0]).round(2), len(history.losses)
    (array([0., 1.]), 201)
    """
    contexts, targets = network.as_rows(contexts, targets)
    steps = check_count("steps", steps)
    learning_rate = check_positive("learning_rate", learning_rate)
    warm_up = check_count("warm_up", warm_up, minimum=0)
    weight_decay = check_not_negative("weight_decay", weight_decay)
    chosen = _optimizer(optimizer, weight_decay)
    size = None if batch_size is None else check_count("batch_size", batch_size)
    wanted = set(snapshots)
    if not all(step in range(steps + 1) for step in wanted):
        raise ValueError(f"snapshots must be steps from 0 to {steps}, got {sorted(wanted)}")

    rng = np.random.default_rng(seed)
    rates = [rate_at(k, steps, learning_rate, warm_up=warm_up, decay=decay) for k in range(steps)]
    limit = None if clip is None else check_positive("clip", clip)
    run = Run(network, _batches(contexts, targets, size, rng), chosen, rates, rng, clip=limit)
    report, copies = reporter(progress), {}
    for step in range(steps + 1):
        if step in wanted:
            copies[step] = copy.deepcopy(network)
        if step < steps:
            report(step + 1, steps, run.step())
    run.finish()
    return History(run.losses, copies)


class Run(Generic[Net]):
    """Training, a step at a time: one for each of `rates`. Dropout draws from `rng`."""

    def __init__(
        self,
        network: Net,
        batches: Iterator[tuple[Ints, Ints]],
        optimizer: Optimizer,
        rates: Sequence[float],
        rng: np.random.Generator,
        clip: float | None = None,
    ) -> None:
        self.network, self.batches, self.optimizer = network, batches, optimizer
        self.rates, self.rng, self.clip = rates, rng, clip
        self.done, self.steps = 0, len(rates)
        #: As in `History`. The first `done` are known, and the last one after `finish`.
        self.losses = np.zeros(self.steps + 1)
        self._good: Arrays = {}
        keep_freed_memory()

    def step(self) -> float:
        """Take one step, and return the loss that it started from."""
        with self._noting_overflow():
            loss, gradients = self._measure()
            if self.clip is not None:
                if not math.isfinite(length := length_of(gradients)):
                    raise self._diverged(f"the gradient's length is {length}")
                shrink(gradients, length, self.clip)
            self.optimizer.update(self.network.parameters, gradients, self.rates[self.done])
        self.done += 1
        for watch in watchers:
            watch(self.done, self.steps, loss)
        return loss

    def advance(self) -> float:
        """A `step` that Ctrl-C waits for, so that the run can always be resumed."""
        with _uninterrupted():
            return self.step()

    def finish(self) -> None:
        """Measure the loss after the last step, which may yet show that the run diverged."""
        with self._noting_overflow(), _uninterrupted():
            self._measure()

    def state(self) -> dict[str, NDArray[Any]]:
        """All that the rest of the run depends on, but the network. The arrays are not copies."""
        state: dict[str, NDArray[Any]] = {"losses": self.losses[: self.done]}
        state["rng"] = packed(self.rng.bit_generator.state)
        for name, owner in (("optimizer.", self.optimizer), ("batches.", self.batches)):
            if isinstance(owner, Stateful):
                state |= under(name, owner.state())
        return state

    def load_state(self, state: State) -> None:
        """Go on from where `state` was taken. Batches with no state of their own are left alone."""
        if not isinstance(self.optimizer, Stateful):
            raise ValueError(
                f"the optimizer {type(self.optimizer).__name__} must define state() and "
                "load_state() for its run to be resumed"
            )
        self.optimizer.load_state(part("optimizer.", state))
        if isinstance(self.batches, Stateful):
            self.batches.load_state(part("batches.", state))
        self.rng.bit_generator.state = unpacked(state["rng"])
        self.done = len(state["losses"])
        self.losses[: self.done] = state["losses"]

    def _noting_overflow(self) -> np.errstate:
        """NumPy does not warn of overflow, since `_measure` reports it if it matters."""
        self._overflows: dict[str, int] = {}
        return np.errstate(over="call", invalid="ignore", call=self._overflows.__setitem__)

    def _measure(self) -> tuple[float, Arrays]:
        loss, gradients = self.network.loss_and_gradients(*next(self.batches), self.rng)
        self.losses[self.done] = loss
        blind = math.log(self.network.n_outputs)
        untrained = max(self.losses[0], blind, 1)
        if not loss < _DIVERGED * untrained:
            raise self._diverged(f"the loss is {loss:.3g}")
        # Normalising values that overflow gives zeros, and so the harmless loss of a blind guess.
        if self._overflows and loss > 0.99 * blind:
            raise self._diverged("the network's values overflow")
        is_due = self.done < _COPY_EVERY or self.done % _COPY_EVERY == 0
        if (is_due and loss <= untrained) or not self._good:
            self._good = {name: self.network.parameters[name].copy() for name in gradients}
        return loss, gradients

    def _diverged(self, sign: str) -> Diverged:
        for name, array in self._good.items():
            self.network.parameters[name][...] = array
        return Diverged(
            f"training diverged: {sign} after step {self.done}; start again with a new network "
            f"and a learning_rate below {max(self.rates)}"
        )


def reporter(progress: Callable[..., object] | None) -> Callable[[int, int, float], object]:
    """`progress` as a function of the steps done, the steps and the loss, whether it takes that."""
    if progress is None:
        return lambda done, steps, loss: None
    try:
        takes_loss = "loss" in inspect.signature(progress).parameters
    except ValueError:  # some built-in functions have no signature
        takes_loss = False
    if takes_loss:
        return lambda done, steps, loss: progress(done, steps, loss=loss)
    return lambda done, steps, loss: progress(done, steps)


def check_optimizer(optimizer: object, names: tuple[str, ...]) -> None:
    """Require one of `names`, or an object that can take a step."""
    if isinstance(optimizer, type) or not (isinstance(optimizer, Optimizer) or optimizer in names):
        raise ValueError(
            f"optimizer must be one of {names}, or an object such as AdamW(), got {optimizer!r}"
        )


def _optimizer(optimizer: str | Optimizer, weight_decay: float) -> Optimizer:
    check_optimizer(optimizer, ("gd", "adam", "muon"))
    if optimizer in ("adam", "muon"):
        return AdamW(weight_decay) if optimizer == "adam" else Muon(weight_decay)
    if weight_decay:
        raise ValueError(
            f"weight_decay must be 0 unless optimizer is 'adam' or 'muon', got {weight_decay}"
        )
    return GradientDescent() if isinstance(optimizer, str) else optimizer


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back until the end. Only the main thread ever gets it."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[tuple[Any, ...]] = []
    signal.signal(signal.SIGINT, lambda *arguments: held.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            handler(*held[0])


def _batches(
    contexts: Ints, targets: Ints, size: int | None, rng: np.random.Generator
) -> Iterator[tuple[Ints, Ints]]:
    """Batches without end. Rows too few to fill a last batch wait for the next shuffle."""
    if size is None or size >= len(targets):
        yield from repeat((contexts, targets))
    else:
        while True:
            order = rng.permutation(len(targets))
            for rows in order[: len(order) // size * size].reshape(-1, size):
                yield contexts.take(rows, axis=0), targets[rows]
