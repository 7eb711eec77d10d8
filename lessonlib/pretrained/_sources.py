"""Where a published model's files come from: a folder, or the Hugging Face hub and its cache."""

import hashlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lessonlib._writing import FilePath

HUB = "hf:"
_SECONDS_TO_ANSWER = 10


class Source(ABC):
    """A model's files by name. It remembers which of them were read."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.used: dict[str, Path] = {}

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether there is such a file to be had."""

    @abstractmethod
    def address(self) -> tuple[str, str | None]:
        """What `transformers` would call this model, and its commit if it has one."""

    @abstractmethod
    def _locate(self, name: str) -> Path:
        """The file's place on this disk."""

    def path(self, name: str) -> Path:
        # An index of shards names files, and must not reach outside its model.
        if Path(name).name != name or not self.has(name):
            raise self.lacks(name)
        self.used[name] = self._locate(name)
        return self.used[name]

    def lacks(self, name: str, advice: str = "") -> OSError:
        return FileNotFoundError(f"{self.name} has no {name}{advice}")

    def text(self, name: str) -> str:
        return self.path(name).read_text(encoding="utf-8-sig")

    def json(self, name: str, *, optional: bool = False) -> dict[str, Any]:
        if optional and not self.has(name):
            return {}
        try:
            return dict(json.loads(self.path(name).read_bytes()))
        except (ValueError, TypeError, RecursionError) as error:
            raise ValueError(f"{name} is damaged ({error})") from error


class Folder(Source):
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise NotADirectoryError(f"{path} is not a folder; for the hub, write hf:owner/name")
        super().__init__(str(path))
        self._folder = path.absolute()

    def has(self, name: str) -> bool:
        return (self._folder / name).is_file()

    def address(self) -> tuple[str, str | None]:
        return str(self._folder), None

    def _locate(self, name: str) -> Path:
        return self._folder / name


class Hub(Source):
    """One commit of a repository. What the cache can answer needs no request, and no client."""

    def __init__(self, repository: str, revision: str | None = None) -> None:
        super().__init__(HUB + repository)
        self._repository = repository
        self._cache = _cache_folder() / "--".join(["models", *repository.split("/")])
        reference = self._cache / "refs" / (revision or "main")
        self._commit = reference.read_text().strip() if reference.is_file() else revision
        self._failure: Exception | None = None

    def has(self, name: str) -> bool:
        if self._cached("snapshots", name):
            return True
        if self._cached(".no_exist", name) or self._listing is None:
            return False
        commit, names = self._listing
        if name not in names:
            # The client's own note of a missing file, which spares the next run this question.
            with suppress(OSError):
                (notes := self._cache / ".no_exist" / commit).mkdir(parents=True, exist_ok=True)
                (notes / name).touch()
        return name in names

    def address(self) -> tuple[str, str | None]:
        return self._repository, self._commit

    def lacks(self, name: str, advice: str = "") -> OSError:
        if self._failure is not None:
            raise self._failure
        return super().lacks(name, advice)

    def _locate(self, name: str) -> Path:
        if cached := self._cached("snapshots", name):
            return cached
        with self._asking():
            from huggingface_hub import hf_hub_download

            path = Path(hf_hub_download(self._repository, name, revision=self._commit))
        self._commit = path.parent.name
        return path

    def _cached(self, kind: str, name: str) -> Path | None:
        path = self._cache / kind / (self._commit or "") / name
        return path if self._commit and path.is_file() else None

    @cached_property
    def _listing(self) -> tuple[str, set[str]] | None:
        """The commit and its files. Without the hub, what is in the cache may still be enough."""
        try:
            with self._asking():
                from huggingface_hub import model_info

                # Unlike a download, this question is not tried again and again.
                found = model_info(
                    self._repository, revision=self._commit, timeout=_SECONDS_TO_ANSWER
                )
        except (OSError, ModuleNotFoundError) as error:
            self._failure = error
            return None
        return str(found.sha), {file.rfilename for file in found.siblings or ()}

    @contextmanager
    def _asking(self) -> Iterator[None]:
        require_extra("huggingface_hub", f"downloading {self.name}")
        try:
            yield
        except Exception as error:  # the client lets its HTTP library's own errors through
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status in (401, 403, 404) or isinstance(error, ValueError):
                raise OSError(
                    f"the hub has no model {self.name} that you may read; check the name, and if "
                    "the model is private or gated, set HF_TOKEN"
                ) from error
            if isinstance(error, OSError) and error.errno:
                raise OSError(f"cannot download {self.name}: {error.strerror}") from error
            raise ConnectionError(
                f"{self.name} is not in the cache, and the hub cannot be reached "
                f"({status or type(error).__name__}); check the network and HF_HUB_OFFLINE, or "
                "give a folder"
            ) from error


def open_source(source: FilePath) -> Source:
    if isinstance(source, str) and source.startswith(HUB):
        return Hub(source.removeprefix(HUB))
    return Folder(Path(source))


def digest_of(files: dict[str, Path]) -> str:
    """The SHA-256 of what ``sha256sum`` prints for these files, in the order of their names."""
    lines = [f"{sha256_of(files[name])}  {name}\n" for name in sorted(files)]
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_extra(package: str, purpose: str) -> None:
    if not find_spec(package):
        raise ModuleNotFoundError(
            f"{purpose} needs {package}; install it with: pip install {package}", name=package
        )


def _cache_folder() -> Path:
    """Where the hub's client keeps its downloads."""
    home = os.getenv("HF_HOME", os.getenv("XDG_CACHE_HOME", "~/.cache") + "/huggingface")
    folder = os.getenv("HF_HUB_CACHE", os.getenv("HUGGINGFACE_HUB_CACHE", home + "/hub"))
    return Path(os.path.expandvars(folder)).expanduser()
