"""What `transformers` and `peft` make of tiny models. It runs in the Python of PEERS_PYTHON.

It reads a request as JSON on standard input, and writes the answers to the file that it is given.
"""

import json
import sys
import warnings
from pathlib import Path

import peft
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

request, answers = json.load(sys.stdin), {}
torch.set_grad_enabled(False)

for name, source in request["models"].items():
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32).eval()
    tokenizer = AutoTokenizer.from_pretrained(source)
    answer = answers[name] = {
        "ids": [tokenizer.encode(text) for text in request["texts"]],
        "logits": model(torch.tensor([request["ids"]])).logits[0].tolist(),
        "greedy": {},
    }
    start = tokenizer.encode(request["prompt"])
    if tokenizer.chat_template:
        chat = tokenizer.apply_chat_template(request["messages"], add_generation_prompt=True)
        answer["chat"] = start = chat["input_ids"]
    for penalty in request["penalties"]:
        written = model.generate(
            torch.tensor([start]), max_new_tokens=20, do_sample=False, repetition_penalty=penalty
        )
        answer["greedy"][penalty] = written[0, len(start) :].tolist()

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    peft.AutoPeftModelForCausalLM.from_pretrained(request["our adapter"])
answers["warnings"] = [str(w.message) for w in caught if issubclass(w.category, UserWarning)]

Path(sys.argv[1]).write_text(json.dumps(answers))
