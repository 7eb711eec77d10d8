"""Finding out before training, and not after it, that the model could not be saved."""

import argparse
from pathlib import Path

from lessonlib._arpa import arpa_words, check_arpa_model
from lessonlib._checkpoints import refuse_to_replace_a_run
from lessonlib._writing import check_writable
from lessonlib.cli._training import given_settings
from lessonlib.compare import make_model
from lessonlib.model import Model
from lessonlib.neural import TransformerModel
from lessonlib.saving import holds_a_model, holds_a_stopped_run, is_arpa, saved_size
from lessonlib.text import Corpus

_PACKED = (".gz", ".bz2", ".xz", ".zst")
# A checkpoint holds the parameters, Adam's two averages and the best parameters so far, and the
# next one is written beside it.
_COPIES_IN_A_RUN = 8


def check_output(output: Path, model: Model) -> None:
    if is_arpa(output):
        check_arpa_model(model)
    elif output.suffix.lower() in _PACKED:
        raise ValueError(
            f"-o {output} names a format that lessonlib does not write; end the name in .npz, "
            ".arpa or .arpa.gz"
        )
    if output.exists() and output.stat().st_size and not holds_a_model(output):
        raise ValueError(
            f"-o {output} exists and is not a saved model, so it will not be replaced; choose "
            "another name, or delete it"
        )
    if holds_a_stopped_run(output):
        refuse_to_replace_a_run(output)


def check_room(arguments: argparse.Namespace, model: Model, train: Corpus) -> None:
    """A network is as large after one step as after all, so one step shows whether it will fit."""
    if is_arpa(arguments.output):
        arpa_words(train.vocabulary, train.unit)
    if model.max_vocabulary is not None:  # only networks have one
        settings = given_settings(arguments)
        settings.pop("learning_rate", None)
        parts = (make_model(n, steps=1, transformer=settings) for n in arguments.model.split("+"))
        size = sum(saved_size(part.fit(train)) for part in parts)
        copies = _COPIES_IN_A_RUN if isinstance(model, TransformerModel) else 1
        check_writable(arguments.output, copies * size)
