"""``lessonlib tune`` on a tiny model."""

import json
import math
import re
import shutil
import signal
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from lessonlib.cli import main
from lessonlib.neural import training
from lessonlib.neural.adapters import LoRA, padded
from lessonlib.neural.training import watchers
from lessonlib.pretrained import load_pretrained, tuning
from lessonlib.pretrained.examples import examples_of, parse
from tests.library.pretrained.stopped_runs import STOPPED
from tests.library.pretrained.tiny import TEMPLATE, write_model


def line(question, answer, **changes):
    messages = [
        {"role": "user", "content": question},
        {"role": "assistant", "content": answer} | changes,
    ]
    return json.dumps({"messages": messages}, ensure_ascii=False)


LINES = [line("é\u2028" + "q" * n, "yes" + "!" * (n % 3)) for n in range(12)]
DATA, TEXT = "\n".join(LINES) + "\n", "thé cat sat.\n\nthe rat ran.\n" * 20


@pytest.fixture
def tune(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_model(Path("base"), "llama", template=TEMPLATE)

    def run(data=DATA, options="-o out --steps 6", name="data.jsonl"):
        Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return main(["tune", name, "--from", "base", *options.split()]), *capsys.readouterr()

    return run


def adapter(folder="out"):
    return Path(folder, "adapter_model.safetensors").read_bytes()


def examples(text, length=512):
    return examples_of("data", parse("data", text), load_pretrained("base"), length, seed=0)


@pytest.mark.parametrize(
    ("name", "data"), [("data.jsonl", DATA), ("story.txt", TEXT)], ids=["chat", "text"]
)
def test_the_reported_bits_are_those_of_the_base_and_of_the_saved_adapter(tune, name, data):
    status, out, _ = tune(data, "-o out --learning-rate 0.01 --steps 10", name)
    before, after = map(float, re.findall(r"\d+\.\d+", out))
    rows = padded(examples(data).held_out)
    for folder, bits in [("base", before), ("out", after)]:
        assert load_pretrained(folder).network.loss(*rows) / math.log(2) == pytest.approx(
            bits, abs=1e-3
        )
    assert status == 0 and after < before - 0.5
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "adapter_config.json",
        "adapter_model.safetensors",
    ]


def test_what_is_held_out_is_never_learned_from(tune):
    train, held_out = examples(DATA * 3)
    assert (len(train), len(held_out)) == (30, 2)
    assert not {ids.tobytes() for ids, _ in train} & {ids.tobytes() for ids, _ in held_out}

    train, held_out = examples(TEXT, length=16)
    targets = np.concatenate([targets for _, targets in train + held_out])
    assert load_pretrained("base").tokenizer.decode(targets) == TEXT
    assert max(len(ids) for ids, _ in train) <= 16


def test_a_batch_taken_in_parts_has_the_gradient_of_the_whole(tune, monkeypatch):
    lora, rows = LoRA(load_pretrained("base").network), padded(examples(DATA).train)
    monkeypatch.setattr(tuning, "_TOKENS_AT_ONCE", 60)
    loss, gradients = tuning._InParts(lora).loss_and_gradients(*rows, None)
    assert loss == pytest.approx(lora.loss(*rows), rel=1e-5)
    for name, whole in lora.gradients(*rows).items():
        np.testing.assert_allclose(gradients[name], whole, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "clean"),
    [("data.jsonl", DATA), ("data.txt", DATA), ("story.txt", TEXT)],
    ids=["chat", "misnamed", "text"],
)
def test_files_as_people_save_them_give_the_same_adapter(tune, name, clean):
    tune(clean, name="data.jsonl" if clean is DATA else name)
    expected = adapter()
    spaced = "\n" + clean.replace("\n", "\n \n") if clean is DATA else clean + "\n\n"
    spaced = unicodedata.normalize("NFD", spaced)
    for data in [spaced.replace("\n", "\r\n").encode("utf-8-sig"), clean.encode("utf-16")]:
        assert tune(data, name=name)[0] == 0
        assert adapter() == expected


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (LINES[0][:-1], "it is not JSON"),
        ("[" * 100_000, "it is not JSON"),
        ('{"prompt": "q", "completion": "a"}', 'no list of "messages"'),
        ('{"messages": []}', "must end with an answer"),
        ('{"messages": [{"role": "assistant", "content": "a"}]}', "must follow"),
        ('{"messages": ["q"]}', "message 1 must have the keys"),
        (line("q", "a", role="bot"), "message 2 has the role 'bot'"),
        (line("q", "a", weight=0), "no other"),
        (line("q", None), "must have text"),
        (line("q", " "), "empty answer"),
        (line("q" * 200, "a"), "tokens, and the most is 96"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named_before_any_training(tune, bad, message):
    status, out, err = tune(f"{DATA}\n{bad}\n")
    assert (status, out) == (1, "") and not Path("out").exists()
    assert err.startswith("lessonlib: data.jsonl, line 14: ") and message in err


@pytest.fixture
def stop_at_step_2():
    def install(number):
        def watch(done, steps, loss):
            if done == 2:
                watchers.remove(watch)
                signal.raise_signal(number)

        watchers.append(watch)

    return install


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_is_usable_and_resumes_to_the_same_bytes(tune, stop_at_step_2, number):
    report = tune(options="-o whole --steps 6 --rank 3 --seed 5")[1]
    stop_at_step_2(number)
    status, _, err = tune(options="-o out --steps 6 --rank 3 --seed 5")
    assert status == 128 + number and "after step 2 of 6" in err and "--resume" in err
    assert load_pretrained("out").sample(2) and adapter() != adapter("whole")

    assert "other data" in tune("\n".join(LINES[1:]), "-o out --resume")[2]
    assert "--rank 4 is not what" in tune(options="-o out --resume --rank 4")[2]
    assert tune(options="-o out --resume")[1] == report.replace("whole", "out")
    assert adapter() == adapter("whole")
    assert "no unfinished run" in tune(options="-o out --resume")[2]


@pytest.mark.parametrize("version", range(1, tuning._VERSION + 1))
def test_a_run_stopped_in_any_version_of_the_format_resumes(tmp_path, monkeypatch, version):
    monkeypatch.chdir(shutil.copytree(STOPPED / f"v{version}", tmp_path / "copy"))
    steps = []
    monkeypatch.setattr(training, "watchers", [lambda done, *_: steps.append(done)])
    assert main(["tune", "data.jsonl", "--from", "base", "-o", "out", "--resume"]) == 0
    assert steps == [3, 4, 5, 6]
    resumed, whole = (load_file(f"{name}/adapter_model.safetensors") for name in ("out", "whole"))
    assert resumed.keys() == whole.keys()
    for name, array in whole.items():
        # Another processor rounds differently. A step moves a value by about 0.005.
        np.testing.assert_allclose(resumed[name], array, atol=1e-4, err_msg=name)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (DATA, "-o base", "holds something other than an adapter"),
        (DATA, "-o data.jsonl", "it is a file"),
        (DATA, "-o no/such", "cannot write no/such"),
        (DATA, "-o new --from data.jsonl", "is a file, but this needs"),
        (f"{LINES[0]}\n" * 2, "-o new", "two different conversations"),
    ],
    ids=lambda value: value[-20:],
)
def test_other_mistakes_are_found_before_training(tune, data, options, message):
    status, _, err = tune(data, options)
    assert status == 1 and message in err and "step" not in err


def test_an_adapter_is_not_taken_as_a_base(tune):
    tune()
    assert "start from its own base model" in tune(options="-o new --from out")[2]


def test_the_example_is_a_dozen_good_conversations(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["tune", "--example"])
    assert len(parse("example.jsonl", capsys.readouterr().out)) == 12
