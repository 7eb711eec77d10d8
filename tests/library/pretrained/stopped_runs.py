"""Writes the fixture of a stopped ``lessonlib tune``, for the format's present version.

Run ``python -m tests.library.pretrained.stopped_runs`` after raising the version. It never
replaces an earlier fixture.
"""

import json
from contextlib import suppress
from pathlib import Path

from lessonlib.pretrained import _stopped, tune
from tests.library.pretrained.tiny import TEMPLATE, write_model

STOPPED = Path(__file__).with_name("stopped")


def conversation(n):
    messages = [{"role": "user", "content": "q" * n}, {"role": "assistant", "content": "yes"}]
    return json.dumps({"messages": messages})


def stop_after_step_2(done, steps):
    if done == 2:
        raise KeyboardInterrupt


def write(folder):
    """The model, the data, a run stopped in `out`, and the same run unbroken in `whole`."""
    folder.mkdir(parents=True)
    write_model(folder / "base", "llama", template=TEMPLATE)
    data = "".join(f"{conversation(n)}\n" for n in range(1, 33))
    (folder / "data.jsonl").write_text(data)
    settings = {"rank": 1, "learning_rate": 0.01, "steps": 6, "seed": 5}
    for name, progress in [("out", stop_after_step_2), ("whole", None)]:
        with suppress(KeyboardInterrupt):
            given = folder / "base", folder / "data.jsonl"
            tune(*given, output=folder / name, progress=progress, **settings)
        # It names the base by its path on this disk, and resuming writes it again.
        (folder / name / "adapter_config.json").unlink()


if __name__ == "__main__":
    write(STOPPED / f"v{_stopped.VERSION}")
