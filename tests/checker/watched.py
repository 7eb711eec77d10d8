"""Runs many pieces of code under the kernel's watch, each in a fork, for the price of one start.

It reads {folder: code} as JSON, and prints {folder: [n, facts, why the run is open]}.
"""

import glob  # noqa: F401 (a kernel has these loaded before the watch begins)
import json
import os
import runpy
import sqlite3  # noqa: F401
import ssl  # noqa: F401
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy  # noqa: F401
import zmq  # noqa: F401

RUN = Path(__file__).parents[2] / "lessonlib" / "sphinxext" / "run"
watch, facts, harmless = (
    SimpleNamespace(**runpy.run_path(str(RUN / f"{name}.py")))
    for name in ("watch", "facts", "harmless")
)

if __name__ == "__main__":
    cases, results = json.loads(sys.stdin.read()), {}
    watcher = watch.Watch(facts, harmless, tempfile.gettempdir())
    watcher.start()
    with watcher.paused():
        for folder, code in cases.items():
            reader, writer = os.pipe()
            if not os.fork():
                os.chdir(folder)
                names = {"__name__": "__main__", "os": os, "Path": Path}
                names["unwatched"] = watcher.paused  # for what a kernel did as it started
                try:
                    with watcher.paused(False):
                        exec(code, names)
                except Exception as error:
                    names["n"] = repr(error)
                with watcher.paused():
                    learned, left, _, opened = watcher.state()
                    learned = {fact: facts.answer(fact) for fact in left} | learned
                with os.fdopen(writer, "w") as pipe:
                    print(json.dumps([names["n"], learned, opened and opened[0]]), file=pipe)
                os._exit(0)
            os.close(writer)
            with os.fdopen(reader) as pipe:
                results[folder] = json.loads(pipe.readline())
            os.wait()
    print(json.dumps(results))
