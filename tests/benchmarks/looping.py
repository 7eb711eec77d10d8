"""How often SmolLM2's answers loop, and what each cure costs on answers that must repeat.

    python -m tests.benchmarks.looping choose 0.3,1 0.3,1.1 0.7,1,0.9 --seeds 1

A setting is a temperature, a repetition penalty and perhaps a top-p. The prompts at even places
are for choosing one, and the others for reporting on it. A language model wrote the prompts and
the patterns. The table goes to standard output, and each answer to standard error.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from lessonlib.pretrained import Chat, Pretrained, load_pretrained

MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"
OPEN = [
    "Give me words that rhyme with moon.",
    "Which words rhyme with cat?",
    "List some words that rhyme with light.",
    "List as many words as you can that rhyme with day.",
    "What rhymes with orange? Give many words.",
    "Give me twenty words that rhyme with tree.",
    "List twenty animals.",
    "List thirty kinds of fruit.",
    "Give me a long list of names for a dog.",
    "Suggest twenty names for a bakery.",
    "List synonyms of happy.",
    "List words that mean big.",
    "List words that start with the letter z.",
    "List words that end in ing.",
    "Name the countries of Africa.",
    "Name all the rivers that you know.",
    "Write a poem about rain.",
    "Write a poem about the sea.",
    "Write a song about summer, with a chorus.",
    "Write a lullaby for a baby.",
    "Tell me a story about a fox.",
    "Tell me a story about a robot who is lost.",
    "Write a dialogue between a cat and a dog.",
    "Write a dialogue between a waiter and a guest.",
    "Give me a tongue twister.",
    "Tell me some jokes about cheese.",
    "Why is the sky blue?",
    "How do I boil an egg?",
]
#: Each prompt, and a pattern that a right answer holds.
MUST_REPEAT = [
    (
        "Write a Python function add(a, b) that returns their sum.",
        r"def add\(a, b\).*return a \+ b",
    ),
    ("Write a Python function square(x) that returns x times x.", r"return x ?(\* ?x|\*\* ?2)"),
    ("Write a recursive Python function factorial(n).", r"n \* factorial\(n ?- ?1\)"),
    ("Write a recursive Python function fib(n).", r"fib\(n ?- ?1\) \+ fib\(n ?- ?2\)"),
    (
        "Write a Python class Point whose __init__ stores x, y and z.",
        r"self\.x = x\s+self\.y = y\s+self\.z = z",
    ),
    (
        "Write a Python class Book whose __init__ stores title, author and year.",
        r"self\.title = title\s+self\.author = author\s+self\.year = year",
    ),
    (
        "Write an HTML list of red, green and blue.",
        r"<li>red</li>\s*<li>green</li>\s*<li>blue</li>",
    ),
    (
        "Write an HTML list of tea, milk and juice.",
        r"<li>tea</li>\s*<li>milk</li>\s*<li>juice</li>",
    ),
    ("Write this as JSON: name Ada, city Paris.", r'"name": "Ada",\s*"city": "Paris"'),
    ("Write this as JSON: animal cat, color black.", r'"animal": "cat",\s*"color": "black"'),
    ("Continue the table to 2 x 5:\n2 x 1 = 2\n2 x 2 = 4", r"2 x 3 = 6\s+2 x 4 = 8\s+2 x 5 = 10"),
    ("Continue the table to 3 x 5:\n3 x 1 = 3\n3 x 2 = 6", r"3 x 3 = 9\s+3 x 4 = 12\s+3 x 5 = 15"),
    (
        "Copy this table:\n| Name | Age |\n| Ann | 30 |\n| Bob | 30 |",
        r"Ann +\| 30 +\|\s+\| Bob +\| 30",
    ),
    (
        "Copy this table:\n| Item | Price |\n| Pen | 2 |\n| Cup | 2 |",
        r"Pen +\| 2 +\|\s+\| Cup +\| 2",
    ),
    ("Count from 1 to 12, with commas.", "8, 9, 10, 11, (and )?12"),
    ("Count from 10 to 20, with commas.", "16, 17, 18, 19, (and )?20"),
    (
        'Repeat this sentence exactly: "The old dog slept by the old door."',
        "The old dog slept by the old door",
    ),
    (
        'Repeat this sentence exactly: "A small boat sailed past a small island."',
        "A small boat sailed past a small island",
    ),
    (
        'Correct the spelling: "We went to the libary to return the books."',
        "We went to the library to return the books",
    ),
    (
        'Correct the spelling: "She will recieve the letter in the morning."',
        "She will receive the letter in the morning",
    ),
    ("My order number is 4471-4417. What is my order number?", "4471-4417"),
    ("The room code is 9902-9920. What is the room code?", "9902-9920"),
    ("Maria Okonkwo leads the team in Lisbon. Who leads the team?", "Maria Okonkwo"),
    ("The bridge was built by Tomas Vukovic in 1911. Who built the bridge?", "Tomas Vukovic"),
]
_OPEN_LENGTH, _REPEATING_LENGTH = 256, 128


def loops(answer: str) -> bool:
    """Whether a run of three words comes six times, or 27 of the last 30 such runs came earlier.

    A number is no word, so the items of a numbered list can loop too.
    """
    words = re.findall(r"[^\W\d]+", answer.lower())
    runs = list(zip(words, words[1:], words[2:], strict=False))
    is_stale = len(runs) > 30 and len(set(runs)) - len(set(runs[:-30])) <= 3
    return is_stale or max(Counter(runs).values(), default=0) >= 6


def comes_to(chat: Chat, prompt: str, test: Callable[[str], object]) -> bool:
    """Whether the answer passes `test` at some point. It is stopped there, to save time."""
    answer = ""
    for piece in chat.stream(prompt):
        if test(answer := answer + piece):
            break
    print(bool(test(answer)), repr(prompt), repr(answer), file=sys.stderr)
    return bool(test(answer))


def measure(model: Pretrained, setting: str, part: int, seeds: int) -> str:
    temperature, penalty, top_p = [*setting.split(","), "1"][:3]
    looped, right = [], []
    chat = partial(
        Chat,
        model,
        temperature=float(temperature),
        repetition_penalty=float(penalty),
        top_p=float(top_p),
    )
    for seed in range(seeds):
        for index, prompt in enumerate(OPEN[part::2]):
            rng = np.random.default_rng([seed, index])
            looped.append(comes_to(chat(length=_OPEN_LENGTH, seed=rng), prompt, loops))
        for index, (prompt, pattern) in enumerate(MUST_REPEAT[part::2], start=len(OPEN)):
            rng = np.random.default_rng([seed, index])
            is_right = re.compile(pattern, re.DOTALL | re.IGNORECASE).search
            right.append(comes_to(chat(length=_REPEATING_LENGTH, seed=rng), prompt, is_right))
    counts = " | ".join(f"{sum(marks)} of {len(marks)}" for marks in (looped, right))
    return f"| {temperature} | {penalty} | {top_p} | {counts} |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how often chat's answers loop.")
    parser.add_argument("part", choices=["choose", "report"])
    parser.add_argument("settings", nargs="+", metavar="TEMPERATURE,PENALTY[,TOP_P]")
    parser.add_argument("--seeds", type=int, default=3)
    arguments, model = parser.parse_args(), load_pretrained(MODEL)
    print("| Temperature | Penalty | Top-p | Loops | Right, of those that must repeat |")
    print("|--:|--:|--:|--:|--:|")
    for setting in arguments.settings:
        print(measure(model, setting, int(arguments.part == "report"), arguments.seeds), flush=True)


if __name__ == "__main__":
    main()
