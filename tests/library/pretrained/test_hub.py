"""Downloads, from a small hub that this file serves on loopback."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from lessonlib.neural.adapters import LoRA
from lessonlib.pretrained import load_pretrained
from lessonlib.pretrained._sources import Hub
from tests.building import ROOT
from tests.library.pretrained.tiny import COMMIT, WIDTH, edit_json, in_cache, write_model

# The client reads its settings as it is imported, so it gets a process of its own.
LOADER = """
import sys, time
time.sleep = lambda _: None  # between the client's retries
from lessonlib.pretrained import load_pretrained
for name in sys.argv[1:]:
    try:
        print(load_pretrained(name).network.width)
    except (OSError, ValueError) as error:
        print(error)
"""


def load_from(port, cache, *names):
    env = {
        k: v for k, v in os.environ.items() if not k.startswith("HF_") and "proxy" not in k.lower()
    }
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(cache)}
    env |= {"HF_HUB_DISABLE_TELEMETRY": "1", "TQDM_POSITION": "-1"}  # bars, as on a terminal
    command = [sys.executable, "-c", LOADER, *names]
    return subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, check=True)


@pytest.fixture
def hub(tmp_path):
    models = {"o/tiny": write_model(tmp_path / "tiny", "llama")}
    edit_json(models["o/tiny"] / "tokenizer_config.json", {"chat_template": "chat"})
    models["o/huge"] = write_model(tmp_path / "huge", "llama", hidden_size=2**20)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            if any(part in self.path for part in server.too_busy_for):
                return self.send_error(429)
            parts = self.path.split("?")[0].removeprefix("/api/models").split("/")
            folder = models.get("/".join(parts[1:3]))
            if folder is None:
                return self.send_error(404)
            files = [{"rfilename": file.name} for file in folder.iterdir()]
            listing = json.dumps({"id": "o/n", "sha": COMMIT, "siblings": files}).encode()
            data = (folder / parts[-1]).read_bytes() if "resolve" in parts else listing
            self.send_response(200)
            self.send_header("Content-Length", str(len(data)))
            self.send_header("ETag", hashlib.sha256(data).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            return self.command == "GET" and self.wfile.write(data)

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.too_busy_for = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_shows_progress_and_then_needs_no_client(hub, tmp_path, monkeypatch):
    run = load_from(hub.server_port, tmp_path / "home", "hf:o/tiny", "hf:o/huge", "hf:o/none")
    tiny, huge, none = run.stdout.splitlines()
    assert tiny == str(WIDTH) and "model.safetensors: 100%" in run.stderr
    assert "GB as float32" in huge
    assert not [path for path in hub.asked if "huge" in path and "safetensors" in path]
    assert none.startswith("the hub has no model hf:o/none")

    monkeypatch.setattr(Hub, "_asking", lambda _: pytest.fail("the hub was asked"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "home" / "hub"))
    assert load_pretrained("hf:o/tiny").network.width == WIDTH


def test_without_the_hub_a_cached_model_loads_and_another_fails_soon_in_one_line(tmp_path):
    write_model(in_cache(tmp_path / "hub", "o/cached"), "gpt2")
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        run = load_from(silent.getsockname()[1], tmp_path, "hf:o/cached", "hf:o/other")
    found, other = run.stdout.splitlines()
    # The client announces each of its retries.
    assert (found, run.stderr) == (str(WIDTH), "")
    assert other.startswith("hf:o/other is not in the cache, and the hub cannot be reached")


@pytest.mark.parametrize("part", ["/api/", "tokenizer_config.json"])
def test_a_busy_hub_is_told_and_is_not_taken_for_a_missing_file(hub, tmp_path, monkeypatch, part):
    # As `transformers` leaves it, when it has loaded the model and not its tokenizer.
    (write_model(in_cache(tmp_path / "hub", "o/tiny"), "llama") / "tokenizer.json").unlink()
    hub.too_busy_for.append(part)
    assert "the hub is busy" in load_from(hub.server_port, tmp_path, "hf:o/tiny").stdout
    hub.too_busy_for.clear()
    assert load_from(hub.server_port, tmp_path, "hf:o/tiny").stdout == f"{WIDTH}\n"
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    assert load_pretrained("hf:o/tiny").template.text == "chat"


def test_what_another_program_cached_makes_no_request(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(Hub, "_asking", lambda _: pytest.fail("the hub was asked"))
    write_model(in_cache(tmp_path, "o/base"), "llama")
    model = load_pretrained("hf:o/base")
    model.network = LoRA(model.network)
    model.save_adapter(tmp_path / "adapter")
    shutil.copytree(tmp_path / "adapter", in_cache(tmp_path, "o/adapter"), dirs_exist_ok=True)
    for source in (tmp_path / "adapter", "hf:o/adapter"):
        assert load_pretrained(source).sample(5) == model.sample(5)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install huggingface_hub$"):
        load_pretrained("hf:o/tiny")


def test_a_hub_name_without_its_prefix_is_told_so():
    with pytest.raises(NotADirectoryError, match="hf:owner/name"):
        load_pretrained("distilbert/distilgpt2")
