"""A run of LoRA on a published model, which can be stopped, saved and resumed."""

import hashlib
import json
import math
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lessonlib._arguments import Ints
from lessonlib._writing import check_writable, replacing
from lessonlib.neural._state import part, under
from lessonlib.neural.adapters import LoRA, padded
from lessonlib.neural.layers import IGNORE, Arrays
from lessonlib.neural.optimizers import AdamW, rate_at
from lessonlib.neural.training import Run
from lessonlib.pretrained import _peft
from lessonlib.pretrained._origin import prepare_folder
from lessonlib.pretrained.examples import Example, Examples
from lessonlib.pretrained.model import Pretrained

#: The file in an adapter's folder that holds a run until it is finished.
UNFINISHED = "unfinished-run.npz"

_VERSION = 1
_PASSES, _MOST_PASSES, _ENOUGH_STEPS = 3, 10, 30
# The way back holds about 2 MB for each token of SmolLM2, so a batch is taken in parts.
_TOKENS_AT_ONCE = 512


@dataclass(frozen=True)
class Settings:
    rank: int = 8
    learning_rate: float = 0.001
    batch_size: int = 4
    max_length: int = 512
    #: By default three passes over the examples, or up to ten if that makes few steps.
    steps: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class Unfinished:
    """A stopped run, as its folder holds it."""

    settings: Settings
    #: The digests of the model and of the examples.
    inputs: dict[str, str]
    bits_before: float
    arrays: dict[str, NDArray[Any]]

    @staticmethod
    def read(folder: Path) -> "Unfinished":
        if not (path := folder / UNFINISHED).is_file():
            raise FileNotFoundError(f"{folder} holds no unfinished run to resume")
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(arrays.pop("header").tobytes())
            if header["version"] != _VERSION:
                raise ValueError(f"its version is {header['version']}, from a later lessonlib")
            settings = Settings(**header["settings"])
            return Unfinished(settings, header["inputs"], header["bits_before"], arrays)
        except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise ValueError(f"cannot resume from {path}: {error}") from error


class Tuning:
    """Gives `model` a LoRA, to be trained on `examples` and kept in `folder`."""

    def __init__(
        self,
        model: Pretrained,
        examples: Examples,
        settings: Settings,
        folder: Path,
        earlier: Unfinished | None = None,
    ) -> None:
        self._model, self._examples, self._settings, self._folder = (
            model,
            examples,
            settings,
            folder,
        )
        model._origin.base_address()  # an adapter that could not be saved is refused now
        lora = LoRA(model.network, settings.rank, alpha=2 * settings.rank, seed=settings.seed)
        model.network = self._lora = lora
        prepare_folder(folder, "an adapter", _peft.WEIGHTS)
        # Room for the adapter twice, with its copies of A, and for the two averages of Adam.
        check_writable(folder / UNFINISHED, 5 * sum(a.nbytes for a in lora.adapters.values()))
        self._inputs = {"model": model.digest, "data": _digest(examples)}

        steps = settings.steps or _usual_steps(len(examples.train), settings.batch_size)
        rates = [
            rate_at(k, steps, settings.learning_rate, warm_up=steps // 10) for k in range(steps)
        ]
        rng = np.random.default_rng(settings.seed)
        self.run = Run(_InParts(lora), self._batches(0), AdamW(), rates, rng, clip=1.0)
        if earlier is None:
            self.bits_before = self.held_out_bits()
        else:
            self._resume(earlier)

    def held_out_bits(self) -> float:
        """The mean surprise of the held-out targets."""
        parts = _parts(self._examples.held_out)
        return sum(share * self._lora.loss(*rows) for share, rows in parts) / math.log(2)

    def save(self) -> None:
        """Write the adapter as it now is, and all that is needed to go on if steps remain."""
        self._model.save_adapter(self._folder)
        if self.run.done == self.run.steps:
            (self._folder / UNFINISHED).unlink(missing_ok=True)
            return
        header = {"version": _VERSION, "settings": asdict(self._settings)}
        header |= {"inputs": self._inputs, "bits_before": self.bits_before}
        arrays: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
        arrays |= under("adapters.", self._lora.adapters) | under("run.", self.run.state())
        with replacing(self._folder / UNFINISHED) as file:
            np.savez(file, **arrays)

    def _resume(self, earlier: Unfinished) -> None:
        for name, digest in self._inputs.items():
            if earlier.inputs[name] != digest:
                raise ValueError(f"the run in {self._folder} was started with other {name} files")
        for name, array in self._lora.adapters.items():
            array[...] = earlier.arrays[f"adapters.{name}"]
        self.run.load_state(part("run.", earlier.arrays))
        self.run.batches, self.bits_before = self._batches(self.run.done), earlier.bits_before

    def _batches(self, first_step: int) -> Iterator[tuple[Ints, Ints]]:
        """Each pass has an order of its own, which follows from the seed alone."""
        train, seed = self._examples.train, self._settings.seed
        size = min(self._settings.batch_size, len(train))
        passes = (np.random.default_rng([seed, n]).permutation(len(train)) for n in count())
        order = islice((index for one in passes for index in one), first_step * size, None)
        while True:
            yield padded([train[index] for index in islice(order, size)])


class _InParts:
    """A network that adds up a batch's gradient from parts, to bound its memory and its padding."""

    def __init__(self, network: LoRA) -> None:
        self._network, self.as_rows = network, network.as_rows
        self.parameters, self.n_outputs = network.parameters, network.n_outputs

    def loss_and_gradients(
        self, ids: Ints, targets: Ints, rng: np.random.Generator | None
    ) -> tuple[float, Arrays]:
        ends = [np.flatnonzero(row != IGNORE)[-1] + 1 for row in targets]
        total, totals = 0.0, Arrays()
        for share, rows in _parts([(ids[i, :end], targets[i, :end]) for i, end in enumerate(ends)]):
            loss, gradients = self._network.loss_and_gradients(*rows, rng)
            total += share * loss
            totals = {name: share * g + totals.get(name, 0) for name, g in gradients.items()}
        return total, totals


def _parts(examples: Sequence[Example]) -> Iterator[tuple[float, tuple[Ints, Ints]]]:
    """Examples of like lengths together, and each part's share of all the targets."""
    left = sorted(examples, key=lambda example: -len(example[0]))
    n_targets = sum(int((targets != IGNORE).sum()) for _, targets in examples)
    while left:
        longest = len(left[0][0])
        alike = sum(2 * len(ids) > longest for ids, _ in left)
        size = max(1, min(alike, _TOKENS_AT_ONCE // longest))
        (ids, targets), left = padded(left[:size]), left[size:]
        yield int((targets != IGNORE).sum()) / n_targets, (ids, targets)


def _usual_steps(n_examples: int, batch_size: int) -> int:
    steps_a_pass = max(1, n_examples / batch_size)
    return math.ceil(max(_PASSES * steps_a_pass, min(_ENOUGH_STEPS, _MOST_PASSES * steps_a_pass)))


def _digest(examples: Examples) -> str:
    digest = hashlib.sha256()
    for example in [*examples.train, *examples.held_out]:
        digest.update(np.array(example, "<i8").tobytes())
    return digest.hexdigest()
