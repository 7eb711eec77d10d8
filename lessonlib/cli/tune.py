"""``lessonlib tune``: LoRA adapters for a published model, from a text or from conversations."""

import argparse
import math
import time
from dataclasses import asdict
from pathlib import Path

from lessonlib._reading import read_text, shown
from lessonlib.cli._options import add_seed_argument, number, option, whole_number
from lessonlib.cli._progress import Progress
from lessonlib.cli._published import add_model_argument, load_model
from lessonlib.cli._stopping import stopping
from lessonlib.cli._terminal import say
from lessonlib.cli._texts import add_encoding_argument
from lessonlib.pretrained.examples import examples_of, parse
from lessonlib.pretrained.tuning import Settings, Tuning, Unfinished

EXAMPLE = Path(__file__).with_name("example.jsonl")
_SECONDS_BETWEEN_SAVES = 60


class _Example(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(EXAMPLE.read_text(encoding="utf-8"), end="")
        parser.exit()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        help='a text, or JSON lines of {"messages": [{"role": ..., "content": ...}, ...]}; '
        "- is standard input",
    )
    add_model_argument(parser, folder="its folder")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FOLDER",
        help="where to save the adapter",
    )
    parser.add_argument(
        "--resume", action="store_true", help="go on with the run that was stopped in FOLDER"
    )
    parser.add_argument(
        "--example", action=_Example, nargs=0, help="print a dozen conversations to try, and end"
    )
    usual = Settings()
    for name, most, meaning in [
        ("steps", 1_000_000, "training steps (default: 3 passes, or up to 10 over few examples)"),
        ("rank", 256, f"the rank of each adapter (default: {usual.rank})"),
        ("batch_size", 1024, f"examples in a step (default: {usual.batch_size})"),
        ("max_length", 1_000_000, f"the most tokens in an example (default: {usual.max_length})"),
    ]:
        parser.add_argument(option(name), type=whole_number(1, most), metavar="N", help=meaning)
    parser.add_argument(
        "--learning-rate",
        type=number(lambda rate: 0 < rate < math.inf, "a number above 0"),
        metavar="RATE",
        help=f"Adam's highest rate (default: {usual.learning_rate})",
    )
    add_seed_argument(parser)
    add_encoding_argument(parser)
    parser.set_defaults(seed=None)


def run(arguments: argparse.Namespace) -> None:
    name, folder = shown(arguments.data), arguments.output
    # The data comes first, as the model may take long to arrive.
    data = parse(name, read_text(arguments.data, arguments.encoding))
    earlier = Unfinished.read(folder) if arguments.resume else None
    settings = _settings(arguments, earlier)
    model = load_model(arguments.source)
    examples = examples_of(name, data, model, settings.max_length, settings.seed)
    tuning = Tuning(model, examples, settings, folder, earlier)

    kind, scored = (
        ("pieces of text", "text") if isinstance(data, str) else ("conversations", "answers")
    )
    say(f"{len(examples.train):,} {kind} to learn from, and {len(examples.held_out):,} held out")
    _train(tuning, folder)
    before, after = tuning.bits_before, tuning.held_out_bits()
    print(f"Tuned for {tuning.run.steps:,} steps, and saved the adapter in {folder}")
    print(f"Held-out {scored}: {before:.3f} bits a token before, and {after:.3f} after")
    if not after < before:
        say("lessonlib: warning: it got no better; try fewer --steps or a lower --learning-rate")


def _settings(arguments: argparse.Namespace, earlier: Unfinished | None) -> Settings:
    usual = asdict(Settings() if earlier is None else earlier.settings)
    given = {name: value for name in usual if (value := vars(arguments)[name]) is not None}
    for name, value in given.items():
        if earlier is not None and value != usual[name]:
            raise argparse.ArgumentTypeError(
                f"{option(name)} {value} is not what the run was started with; with --resume, "
                "leave it out"
            )
    return Settings(**usual | given)


def _train(tuning: Tuning, folder: Path) -> None:
    run, stops, last_save = tuning.run, list[bool](), time.monotonic()
    with stopping(lambda: stops.append(True)), Progress(1, log=True) as progress:
        progress.start("tuning")
        while run.done < run.steps and not stops:
            if time.monotonic() - last_save > _SECONDS_BETWEEN_SAVES:
                tuning.save()
                last_save = time.monotonic()
            loss = run.step()
            progress.step(run.done, run.steps, loss)
        tuning.save()
        if run.done < run.steps:
            progress.note(
                f"Stopped after step {run.done:,} of {run.steps:,}, and saved the adapter in "
                f"{folder}; to go on, add --resume"
            )
