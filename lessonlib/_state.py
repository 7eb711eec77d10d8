"""The state of a run as named arrays of numbers, which is all that a saved model can hold."""

import json
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

#: What a model has learned, or all that a run depends on, as named arrays.
State: TypeAlias = Mapping[str, NDArray[Any]]


@runtime_checkable
class Stateful(Protocol):
    """An optimizer or a source of batches that can be stopped and resumed."""

    def state(self) -> State: ...

    def load_state(self, state: State) -> None: ...


def under(prefix: str, state: State) -> dict[str, NDArray[Any]]:
    """`state`, with `prefix` before each name."""
    return {prefix + name: array for name, array in state.items()}


def part(prefix: str, state: State) -> dict[str, NDArray[Any]]:
    """The arrays that were put `under` a prefix, by their own names."""
    return {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}


def packed(value: object) -> NDArray[np.uint8]:
    """The bytes of `value` as JSON, which keeps whole numbers of any size."""
    return np.frombuffer(json.dumps(value, default=np.ndarray.tolist).encode(), dtype=np.uint8)


def unpacked(array: NDArray[Any]) -> Any:
    """What was `packed`."""
    return json.loads(array.tobytes())
