"""Tiny models with awkward files, against `transformers`, which runs once for all of them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from lessonlib.neural.adapters import LoRA
from lessonlib.pretrained import Chat, load_pretrained
from lessonlib.pretrained._splitting import _LLAMA_3
from tests.library.pretrained import tiny
from tests.library.pretrained.tiny import END, IDS, TEMPLATE, TURN_END

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("like transformers")]

TEXTS = ["the he's 12", "<|im_start|>the<|im_end|> the <|endoftext|>", "a <new> b<other>e\u0301 's"]
SOME, PROMPT, PENALTIES = [5, 258, 0, 5, 100, 31, 77], "he's the q", [1.0, 1.3, 0.7]
MESSAGES = [{"role": "user", "content": "the 12"}]
ROOM = len(IDS) + 3

FLAGS = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
SPLIT = {"type": "Split", "pattern": {"Regex": _LLAMA_3}, "behavior": "Isolated", "invert": False}
LLAMA_3 = {"type": "Sequence", "pretokenizers": [SPLIT, BYTES | {"use_regex": False}]}
TOKENIZER = {
    "added_tokens": [FLAGS | token for token in tiny.TOKENIZER["added_tokens"]],
    "normalizer": None,
    "pre_tokenizer": BYTES,
    "decoder": BYTES,
    "model": {"type": "BPE"} | tiny.TOKENIZER["model"],
}
ONLY_END = {"added_tokens": TOKENIZER["added_tokens"][-1:]}
GENERIC, GPT2 = {"tokenizer_class": "PreTrainedTokenizerFast"}, {"tokenizer_class": "GPT2Tokenizer"}
PREFIX, TWO_FILES = {"add_prefix_space": True}, {"tokenizer": None}
NAMED = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>"}
STALE = {"special_tokens_map": {"bos_token": "<|endoftext|>", "eos_token": "<|im_start|>"}}
MARKED = {"chat_template": "{{ bos_token }}{{ messages[0].content }}{{ eos_token }}"}
STRETCH = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}


def listed(**flags):
    tokens = {IDS[m]: FLAGS | flags | {"content": m, "special": True} for m in tiny.MARKERS}
    return {"added_tokens_decoder": tokens}


def settings(*parts):
    return {"tokenizer_config": {name: value for part in parts for name, value in part.items()}}


#: What each model changes in each of its JSON files.
CASES = {
    "prefix with Llama 3's split": settings(GENERIC, PREFIX)
    | {"tokenizer": {"pre_tokenizer": LLAMA_3}},
    "prefix that the class ignores": settings(GENERIC, PREFIX),
    "prefix that the class adds": settings(GPT2, PREFIX),
    "prefix that the class drops": settings(GPT2)
    | {"tokenizer": {"pre_tokenizer": BYTES | PREFIX}},
    "stale map": settings(GENERIC, NAMED, MARKED, listed()) | STALE,
    "map of an older model": settings(GENERIC, NAMED, MARKED) | STALE,
    "named in the config": settings(GENERIC, NAMED) | {"tokenizer": ONLY_END},
    "listed in the config": settings(GENERIC, listed()) | {"tokenizer": ONLY_END},
    "stripping in the config": settings(GENERIC, listed(lstrip=True, rstrip=True)),
    "additional": settings(GENERIC, {"additional_special_tokens": ["<|im_end|>", "<new>"]})
    | {"tokenizer": ONLY_END},
    "extra": settings(GENERIC, {"extra_special_tokens": ["<new>"], "pad_token": "<other>"}),
    "additional in the map": settings(GENERIC)
    | {"special_tokens_map": {"additional_special_tokens": ["<new>"]}},
    "start with two files": settings(GPT2, NAMED, {"add_bos_token": True}) | TWO_FILES,
    "usual start with two files": settings(GPT2, PREFIX, {"add_bos_token": True}) | TWO_FILES,
    "start that one file overrules": settings(GPT2, NAMED, {"add_bos_token": True}),
    "NeoX with two files": settings({"tokenizer_class": "GPTNeoXTokenizer"})
    | {"added_tokens": {"<new>": len(IDS)}}
    | TWO_FILES,
    "tools and documents": settings(
        GENERIC, {"chat_template": "{{ tools is none }} {{ documents is none }} {{ tools }}"}
    ),
    "named markers": settings(
        GENERIC,
        {"sep_token": "<|im_end|>", "turn_token": "<|im_start|>"},
        {"extra_special_tokens": {"image_token": "<new>"}},
        {"chat_template": "{{ turn_token }}a{{ image_token }}b{{ sep_token }}{{ mask_token }}"},
    ),
    "usual markers": settings(GPT2, MARKED),
    "stretch with a key left out": settings(GENERIC) | {"config": {"rope_scaling": STRETCH}},
    "stretch with a key outside": settings(GENERIC)
    | {"config": {"rope_scaling": STRETCH, "original_max_position_embeddings": 20}},
}
CHAT = settings(GENERIC, {"chat_template": TEMPLATE})
ENDS = {"generation_config": {"eos_token_id": [TURN_END, END]}}


def write(folder, changes, n_tokens=ROOM):
    weights = tiny.random_weights("llama", n_tokens)
    tiny.write_model(folder, "llama", weights, vocab_size=n_tokens, eos_token_id=END)
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    for name, change in changes.items():
        if change is None:
            tiny.split_tokenizer(folder)
        else:
            tiny.edit_json(folder / f"{name}.json", change)
    return folder


def write_adapter(folder, base):
    model, rng = load_pretrained(base), np.random.default_rng(0)
    model.network = LoRA(model.network, rank=2)
    for array in model.network.adapters.values():
        array += rng.normal(0, 0.2, array.shape)
    model.save_adapter(folder)
    return model


@pytest.fixture(scope="module")
def root(tmp_path_factory, peers_python):
    return tmp_path_factory.mktemp("tiny")


@pytest.fixture(scope="module")
def sources(root):
    found = {name: write(root / name, changes) for name, changes in CASES.items()}
    found["plain"] = write(root / "plain", settings(GENERIC), len(IDS))
    found["chat"] = write(root / "chat", CHAT | ENDS, len(IDS))
    model = load_pretrained(found["chat"])
    first = int(model.after(np.array(model.template.encode(MESSAGES))).argmax())
    old = {"config": {"eos_token_id": first}}
    found["old end"] = write(root / "old end", CHAT | old | ENDS, len(IDS))
    found["only end"] = write(root / "only end", CHAT | old, len(IDS))

    # A model with its adapter merged in, and that adapter again, as trainers often upload them.
    both = tiny.in_cache(root / "hub", "o/both")
    write_adapter(root / "adapter", found["plain"]).save(both)
    shutil.copytree(root / "adapter", both, dirs_exist_ok=True)
    shutil.copytree(found["plain"], tiny.in_cache(root / "hub", "o/base"), dirs_exist_ok=True)
    tiny.edit_json(both / "adapter_config.json", {"base_model_name_or_path": "o/base"})
    found["both in a folder"] = shutil.copytree(found["plain"], root / "both")
    shutil.copytree(root / "adapter", root / "both", dirs_exist_ok=True)
    tiny.edit_json(root / "both/adapter_config.json", {"base_model_name_or_path": "o/none"})
    return {name: str(path) for name, path in found.items()} | {"both on the hub": "hf:o/both"}


@pytest.fixture(scope="module")
def reference(root, sources, peers_python):
    request = {
        "models": {name: source.removeprefix("hf:") for name, source in sources.items()},
        "our adapter": str(root / "adapter"),
        "texts": TEXTS,
        "ids": SOME,
        "prompt": PROMPT,
        "messages": MESSAGES,
        "penalties": PENALTIES,
    }
    run = subprocess.run(
        [peers_python, "-P", Path(__file__).with_name("tiny_references.py"), root / "answers.json"],
        input=json.dumps(request),
        env=os.environ | {"HF_HUB_CACHE": str(root / "hub"), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return json.loads((root / "answers.json").read_text())


@pytest.mark.parametrize("name", [*CASES, "both in a folder", "both on the hub"])
def test_the_ids_the_template_and_the_logits_agree(reference, sources, root, monkeypatch, name):
    monkeypatch.setenv("HF_HUB_CACHE", str(root / "hub"))
    model, expected = load_pretrained(sources[name]), reference[name]
    tokenizer = model.tokenizer
    assert [[*tokenizer.start, *tokenizer.encode(text)] for text in TEXTS] == expected["ids"]
    assert (model.template and model.template.encode(MESSAGES)) == expected.get("chat")
    np.testing.assert_allclose(model.network.scores(SOME), expected["logits"], atol=1e-4)


@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_greedy_sample_is_the_same(reference, sources, penalty):
    model, greedy = load_pretrained(sources["plain"]), reference["plain"]["greedy"]
    assert len({str(ids) for ids in greedy.values()}) == len(PENALTIES)
    sample = model.sample(20, prompt=PROMPT, temperature=0, repetition_penalty=penalty)
    assert sample == PROMPT + model.tokenizer.decode(greedy[str(penalty)])


@pytest.mark.parametrize(
    ("name", "penalty"), [*(("chat", p) for p in PENALTIES), ("old end", 1.0), ("only end", 1.0)]
)
def test_a_greedy_answer_is_the_same_and_ends_alike(reference, sources, name, penalty):
    model, ids = load_pretrained(sources[name]), reference[name]["greedy"][str(penalty)]
    chat = Chat(model, length=20, temperature=0, repetition_penalty=penalty)
    answer = chat.answer(MESSAGES[0]["content"])
    assert chat.finished == (len(ids) < 20)
    # A chat holds back a character that is cut short.
    expected = model.tokenizer.decode(ids[: len(ids) - chat.finished])
    assert answer.rstrip("\ufffd") == expected.rstrip("\ufffd")


def test_peft_loads_an_adapter_with_its_digest_and_does_not_warn(reference):
    assert reference["warnings"] == []
