"""Inside a page's kernel: notes what the run learns from outside, or else why it cannot be known.

Whatever passes through Python's audit events, the functions of `os` or an import is either noted as
a fact, or listed in `harmless`, or it opens the run. The kernel runs this file by its path, so it
is handed the modules beside it.
"""

import json
import os
import stat
import sys
import sysconfig
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, update_wrapper
from importlib.machinery import ExtensionFileLoader, FileFinder, PathFinder, SourceFileLoader
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FrameType, ModuleType
from typing import Any

_IMPORTER = "<frozen importlib._bootstrap"
_SYSTEM = ("/proc/", "/sys/", "/dev/")
_STARTS_A_PROCESS = ("subprocess.", "_posixsubprocess.", "os.fork", "os.system", "os.posix_spawn")
_REASONS = {
    (*_STARTS_A_PROCESS, "os.exec", "pty."): "starts a process",
    ("socket.", "urllib.", "http."): "uses the network",
    ("sqlite3.",): "uses an SQLite database",
    ("ctypes.",): "calls compiled code through ctypes",
}


class Watch:
    def __init__(self, facts: Any, harmless: Any, scratch: str) -> None:
        self._answer, self._harmless, self._scratch = facts.answer, harmless, scratch + os.sep
        self._installed = tuple(folder + os.sep for folder in facts.package_folders())
        self._python = tuple(sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib"))
        self._kernel_threads = {thread.ident: thread for thread in threading.enumerate()}
        del self._kernel_threads[threading.get_ident()]
        self._thread = threading.local()
        self._quiet_events: set[str] = set()
        #: Packages with compiled code that the kernel loaded for itself.
        self._ready_made: set[str] = set()
        #: How many cells have started.
        self.cell = 0
        #: Each fact's answer when the run first asked. Variables are answered by the build.
        self.learned: dict[str, str | None] = {}
        #: Facts that are answered at the end, as they are about what the run itself wrote.
        self.left: dict[str, None] = {}
        #: Whether the run replaced each path that it changed, or only added to it.
        self.replaced: dict[str, bool] = {}
        #: Why the run is open, and in which cell that began.
        self.opened: tuple[str, int] | None = None

    def start(self) -> None:
        if os.name != "posix":
            self._open("runs on a system where the checker cannot see which files are used")
            return
        for name, module in list(sys.modules.items()):  # the kernel has imported these already
            self._note_loaded(name, module)
        self._wrap_os()
        self._wrap_variables()
        self._wrap_silent_methods()
        self._compile_local_modules()
        self._wrap_finders()
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)

    @contextmanager
    def paused(self, pause: bool = True) -> Iterator[None]:
        """What this thread does meanwhile is the checker's own work."""
        before, self._thread.paused = getattr(self._thread, "paused", False), pause
        try:
            yield
        finally:
            self._thread.paused = before

    def state(self) -> list[Any]:
        """For a forked copy to hand back, and for the build."""
        return [dict(self.learned), dict(self.left), dict(self.replaced), self.opened]

    def take_back(self, state: list[Any]) -> None:
        learned, left, replaced, opened = state
        self.learned, self.opened = learned | self.learned, self.opened or opened
        self.left, self.replaced = left | self.left, replaced | self.replaced

    def find_spec(self, name: str, path: Sequence[str] | None = None, *_: object) -> None:
        """Python asks this first about each import. It finds nothing, and notes where to look."""
        self._observe(self._searched, name, path)

    def _observe(self, note: Callable[..., None], *arguments: Any, **options: Any) -> None:
        kernels = self._kernel_threads.get(threading.get_ident())  # a dead one's number is reused
        if getattr(self._thread, "paused", False) or (kernels and kernels.is_alive()):
            return
        with self.paused():
            try:
                note(*arguments, **options)
            except Exception as error:
                self._open(f"does something that the checker could not follow ({error!r})")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in self._quiet_events:
            self._observe(self._note_event, event, *arguments)

    def _note_event(self, event: str, *arguments: Any) -> None:
        happening: Any = event, *arguments
        match happening:
            case "open", name, mode, flags:
                if mode is not None:  # `os.open` is wrapped, as its event omits the folder
                    self._opened_file(name, flags)
            case "os.listdir" | "os.scandir", name:
                self._listed("." if name is None else name)
            case "os.mkdir", name, _, folder:
                self._change(name, folder, kind="type")
            case "os.remove" | "os.rmdir", name, folder:
                self._learn("type", name, folder)
                self._change(name, folder, kind="type")
            case "os.rename" | "os.link", source, target, source_folder, target_folder:
                self._moved(source, source_folder)
                self._change(target, target_folder)
            case "os.symlink", _, name, folder:
                self._learn("type", name, folder)
            case "os.truncate", name, _:
                self._change(name, None, replaces=False)
            case "os.chdir" | "os.chmod" | "os.chown" | "os.utime", name, *rest:
                self._learn("type", name, rest[-1] if rest else None)
            case "os.listxattr" | "os.getxattr", name, *_:
                self._learn("status", name)
            case "import", name, path, *_:
                self._imported(name, path)
            case "exec", code:
                self._executed(code)
            case _ if self._harmless.EVENTS.fullmatch(event):
                self._quiet_events.add(event)
            case _:
                known = (why for events, why in _REASONS.items() if event.startswith(events))
                self._open(next(known, f"uses {event}"))

    # Files

    def _opened_file(self, path: Any, flags: int, *_: object, **options: Any) -> None:
        folder, writes = options.get("dir_fd"), flags & (os.O_WRONLY | os.O_RDWR)
        if isinstance(path, int):
            return
        if _caller().f_code.co_filename.startswith(_IMPORTER) and "__pycache__" in str(path):
            return
        if flags & os.O_EXCL:
            self._learn("type", path, folder)
        elif not flags & (os.O_WRONLY | os.O_TRUNC):
            self._learn("content", path, folder)
        if writes or flags & os.O_CREAT:
            self._change(path, folder, replaces=bool(flags & (os.O_TRUNC | os.O_EXCL)))

    def _listed(self, name: Any) -> None:
        file = _caller().f_code.co_filename
        if not file.startswith(_IMPORTER):  # `find_spec` notes the one name that an import wants
            self._learn("packages" if _finds_packages(file) else "entries", name)

    def _asked_status(self, path: Any = None, *, fd: int | None = None, **options: Any) -> None:
        """Only a caller that may have looked at the file's times depends on them."""
        code, kind = _caller().f_code, "status"
        if code.co_filename.startswith(_IMPORTER):
            return
        if _finds_packages(code.co_filename):  # it may have kept a list from before the watch
            kind = "packages"
        elif self._is_pythons(code.co_filename):
            if self._harmless.TYPE_QUESTIONS.fullmatch(code.co_name):
                kind = "type"
            elif code.co_name == "getsize":
                kind = "size"
        self._learn(kind, path if fd is None else fd, options.get("dir_fd"))

    def _asked_type(self, path: Any, *_: object, **options: Any) -> None:
        self._learn("type", path, options.get("dir_fd"))

    def _moved(self, name: Any, folder: int | None) -> None:
        if (path := self._path(name, folder)) and Path(path).is_dir():
            self._open(f"moves the folder {path}")
        self._learn("content", name, folder)
        self._change(name, folder)

    def _learn(self, kind: str, name: Any, folder: int | None = None) -> None:
        if not (path := self._path(name, folder)) or (fact := f"{kind}:{path}") in self.learned:
            return
        replaced = self.replaced.get(os.path.realpath(path)) if self.replaced else None
        if replaced is False and self._shows_addition(kind, path):
            self._open(f"adds to {path}, and reads it back")
        elif kind == "content" and _is_a_stream(path):
            self._open(f"reads {path}, which is not an ordinary file")
        elif replaced and kind != "entries":
            self.left[fact] = None
        else:
            self.learned[fact] = self._answer(fact)

    def _shows_addition(self, kind: str, path: str) -> bool:
        """If the file was read before it was changed, any change will run the page again."""
        if kind in ("size", "status"):
            return f"content:{path}" not in self.learned and Path(path).is_file()
        return kind == "content" and not Path(path).is_dir()

    def _change(
        self, name: Any, folder: int | None, replaces: bool = True, kind: str = "content"
    ) -> None:
        if _caller().f_code.co_filename.startswith(_IMPORTER):
            return  # it stores bytecode
        if path := self._path(name, folder):
            real = os.path.realpath(path)
            # Making a folder that is there already leaves it as it was.
            replaces &= kind == "content" or not Path(path).is_dir()
            self.replaced[real] = replaces or self.replaced.get(real, False)
            self.left[f"{kind}:{path}"] = None

    def _path(self, name: Any, folder: int | None) -> str | None:
        """The whole path, or None if nothing about it needs noting."""
        if isinstance(name, int):
            path = _path_of(name)
            if not path.startswith(os.sep) or not Path(path).exists():
                return None  # a pipe, or a file that has no name
        else:
            path = os.fsdecode(name)
            if not path.startswith(os.sep):
                path = str(Path(Path.cwd() if folder in (None, -1) else _path_of(folder), path))
        if self._harmless.BLANK_DEVICES.fullmatch(path) or "\0" in path or self._is_pythons(path):
            return None
        if _is_within(self._harmless.HOUSEKEEPING | self._harmless.MAKES_ITS_FOLDER):
            return None
        if path.startswith(_SYSTEM) and not self._harmless.STEADY_FILES.fullmatch(path):
            self._open(f"reads {path}")
            return None
        if not (path + os.sep).startswith(self._scratch):
            return path
        for link in [*reversed(Path(path).parents), Path(path)]:
            if link.is_symlink():  # one at a time, as any further link may be changed
                return self._path(
                    link.parent / link.readlink() / Path(path).relative_to(link), None
                )
        path = os.path.normpath(path)
        return None if (path + os.sep).startswith(self._scratch) else path

    def _is_pythons(self, path: str) -> bool:
        """Whether it is a part of Python, whose version stands in every record's key."""
        is_installed = "site-packages" in path or (path + os.sep).startswith(self._installed)
        return path.startswith((*self._python, "<frozen ")) and not is_installed

    # Imports

    def _searched(self, name: str, path: Sequence[str] | None) -> None:
        if name in sys.builtin_module_names and name in sys.stdlib_module_names:
            self._imported(name, "built in")
        for entry in list(sys.path if path is None else path):
            folder = str(Path(entry).absolute())
            if (folder + os.sep).startswith(self._installed):
                self._learn("modules", folder)
            else:
                self._learn("module", f"{folder}{os.sep}{name.rpartition('.')[2]}")

    def _imported(self, name: str, path: str | None) -> None:
        """Only a compiled module comes with its path."""
        if path is not None:
            if not self._is_harmless(name):
                self._open(f"imports {name}, which is compiled code")
            if Path(path).is_file():
                self._note_code(path)

    def _is_harmless(self, name: str) -> bool:
        return name in self._harmless.STANDARD or bool(self._harmless.COMPILED.fullmatch(name))

    def _note_code(self, path: str) -> None:
        if self._is_pythons(path):
            return
        if not path.startswith(self._installed):
            self._learn("content", path)
        elif (fact := f"stamp:{path}") not in self.learned:
            self.learned[fact] = self._answer(fact)

    def _note_loaded(self, name: str, module: object) -> None:
        spec = vars(module).get("__spec__") if isinstance(module, ModuleType) else None
        if spec is None or not spec.has_location:
            return
        self._note_code(spec.origin)
        if "." not in name and not self._is_pythons(spec.origin):
            self._searched(name, None)
        if isinstance(spec.loader, ExtensionFileLoader) and not self._is_harmless(name):
            self._ready_made.add(name.partition(".")[0])

    def _executed(self, code: object) -> None:
        """Importing a package that the kernel has loaded, such as zmq, raises no event."""
        if not isinstance(code, CodeType) or code.co_filename.startswith(self._installed):
            return
        if not self._is_pythons(code.co_filename):
            for name in self._ready_made & {name.partition(".")[0] for name in code.co_names}:
                self._open(f"imports {name}, which is compiled code")
            for inner in code.co_consts:
                self._executed(inner)

    def _wrap_finders(self) -> None:
        """A page can ask these for a module directly, as code that loads plug-ins does."""
        on_path, in_folder = vars(PathFinder)["find_spec"].__func__, FileFinder.find_spec

        def find_on_path(finder: Any, fullname: str, path: Any = None, target: Any = None) -> Any:
            self._observe(self._searched, fullname, path)
            return on_path(finder, fullname, path, target)

        def find_in_folder(finder: FileFinder, fullname: str, target: Any = None) -> Any:
            self._observe(self._searched, fullname, [finder.path])
            return in_folder(finder, fullname, target)

        PathFinder.find_spec = classmethod(find_on_path)  # type: ignore[method-assign, assignment]
        FileFinder.find_spec = find_in_folder  # type: ignore[method-assign, assignment]

    def _compile_local_modules(self) -> None:
        """Bytecode is trusted by size and whole seconds, so after a quick edit it can be stale."""
        from_cache: Callable[..., CodeType | None] = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if self._is_pythons(loader.path) or loader.path.startswith(self._installed):
                self._observe(self._note_code, loader.path)
                with self.paused():
                    return from_cache(loader, name)
            return compile(loader.get_data(loader.path), loader.path, "exec", dont_inherit=True)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]

    # What raises no audit event

    def _wrap_os(self) -> None:
        notes: dict[str, Callable[..., None]] = {
            **dict.fromkeys(["stat", "lstat", "fstat"], self._asked_status),
            **dict.fromkeys(["access", "readlink"], self._asked_type),
            "open": self._opened_file,
        }
        wrapped: dict[object, Callable[..., Any]] = {}
        for name, function in vars(sys.modules["posix"]).items():
            if isinstance(function, BuiltinFunctionType):
                if name == "scandir":
                    wrapped[function] = _Watched(function, partial(self._scandir, function))
                elif not self._harmless.OS_FUNCTIONS.fullmatch(name):
                    note = notes.get(name) or partial(self._called, name)
                    wrapped[function] = self._noting(function, note)
        start_process = __import__("_posixsubprocess").fork_exec
        set_locale = __import__("_locale").setlocale
        wrapped[start_process] = self._noting(start_process, self._started_process)
        wrapped[set_locale] = self._noting(set_locale, self._set_locale)
        _replace_everywhere(wrapped)

    def _noting(self, function: Any, note: Callable[..., None]) -> Callable[..., Any]:
        return _Watched(function, function, partial(self._observe, note))

    def _scandir(self, scandir: Callable[..., Any], path: Any = None) -> Any:
        entries = scandir(path)
        if getattr(self._thread, "paused", False):
            return entries
        return _Entries(entries, path if isinstance(path, int) else None, self._entry_status)

    def _entry_status(self, path: str, folder: int | None) -> None:
        self._observe(self._asked_status, path, dir_fd=folder)

    def _called(self, name: str, *arguments: Any, **_: object) -> None:
        if not self._harmless.MACHINE_QUESTIONS.fullmatch(name):
            self._open(f"calls os.{name}")
        else:
            fact = f"machine:{json.dumps([name, *arguments])}"
            self.learned.setdefault(fact, self._answer(fact))

    def _started_process(self, *_: object) -> None:
        self._open("starts a process")

    def _set_locale(self, category: int, name: str | None = None) -> None:
        if name == "":  # whichever the variables name
            for part in ("ALL", "CTYPE", "COLLATE", "MESSAGES", "MONETARY", "NUMERIC", "TIME"):
                self._read_variable(f"LC_{part}")
            self._read_variable("LANG")

    def _wrap_silent_methods(self) -> None:
        def opening(method: Callable[..., Any], reason: str) -> Callable[..., Any]:
            def watched(*arguments: Any, **options: Any) -> Any:
                if not any(str(each).startswith("inproc://") for each in arguments[1:]):
                    self._observe(self._open, reason)
                return method(*arguments, **options)

            return watched

        for (module, class_name), names in self._harmless.SILENT_METHODS.items():
            if kind := getattr(sys.modules.get(module), class_name, None):
                for name in names:
                    reason = f"calls {module}.{class_name}.{name}"
                    setattr(kind, name, opening(getattr(kind, name), reason))

    def _wrap_variables(self) -> None:
        environ: Any = type(os.environ)

        def noting(method: Callable[..., Any]) -> Callable[..., Any]:
            def watched(variables: object, *name: Any) -> Any:
                __tracebackhide__ = True
                self._observe(self._read_variable, *name)
                return method(variables, *name)

            return watched

        for method in ("__getitem__", "__iter__", "__len__", "__repr__"):
            setattr(environ, method, noting(getattr(environ, method)))

    def _read_variable(self, name: str | bytes | None = None) -> None:
        """One variable, or with None all of them."""
        if not _is_within(self._harmless.HOUSEKEEPING):
            if name is None:
                self.learned["variables:"] = None
            else:
                self.learned[f"variable:{os.fsdecode(name)}"] = None

    def _open(self, reason: str) -> None:
        if not self.opened and not _is_within(self._harmless.HOUSEKEEPING):
            self.opened = reason, self.cell


class _Watched:
    """Stands in for a built-in function. Like one, it does not become a method of a class."""

    __name__: str

    def __init__(
        self, function: Any, call: Callable[..., Any], note: Callable[..., None] | None = None
    ) -> None:
        update_wrapper(self, function)
        self._call, self._note = call, note

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if self._note:
            self._note(*arguments, **options)
        try:
            return self._call(*arguments, **options)
        except Exception as error:
            error.__traceback__ = None  # a page may show it, and the checker has no place there
            raise

    def __reduce__(self) -> str:
        return self.__name__


class _Entries:
    """What `os.scandir` gives, with entries whose `stat` is seen."""

    def __init__(self, entries: Any, folder: int | None, note: Callable[..., None]) -> None:
        self._entries, self._note, self.close = entries, partial(note, folder=folder), entries.close

    def __iter__(self) -> "_Entries":
        return self

    def __next__(self) -> "_Entry":
        return _Entry(next(self._entries), self._note)

    def __enter__(self) -> "_Entries":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Entry:
    def __init__(self, entry: os.DirEntry[Any], note: Callable[[Any], None]) -> None:
        self._entry, self._note = entry, note

    def __getattr__(self, name: str) -> Any:
        if name in ("stat", "inode"):
            self._note(self._entry.path)
        return getattr(self._entry, name)

    def __fspath__(self) -> Any:
        return self._entry.path

    def __repr__(self) -> str:
        return repr(self._entry)


def _replace_everywhere(wrapped: dict[object, Callable[..., Any]]) -> None:
    """Modules and classes that are loaded already may hold a function under a name of their own."""
    modules = [module for module in list(sys.modules.values()) if isinstance(module, ModuleType)]
    classes = {
        id(v): v for module in modules for v in vars(module).values() if issubclass(type(v), type)
    }
    for holder in [*modules, *classes.values()]:
        for name, value in list(vars(holder).items()):
            function = value.__func__ if type(value) is staticmethod else value
            if type(function) is BuiltinFunctionType and function in wrapped:
                setattr(holder, name, wrapped[function])
    for kind in ("dir_fd", "effective_ids", "fd", "follow_symlinks"):
        able = getattr(os, f"supports_{kind}")
        able.update([wrapped[function] for function in able if function in wrapped])


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def _caller() -> FrameType:
    """The code that asked, beyond this file and pathlib's thin `stat`."""
    for frame in _frames():
        file, name = frame.f_code.co_filename, frame.f_code.co_name
        if file != __file__ and not (name in ("stat", "lstat") and "pathlib" in file):
            break
    return frame


def _is_within(functions: dict[str, str]) -> bool:
    codes = (frame.f_code for frame in _frames() if frame.f_code.co_name in functions)
    return any(code.co_filename.endswith(functions[code.co_name]) for code in codes)


def _finds_packages(file: str) -> bool:
    """`importlib.metadata` lists every folder that modules are imported from."""
    return file.endswith(("importlib/metadata/__init__.py", "importlib_metadata/__init__.py"))


def _path_of(descriptor: int | None) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return str(Path(f"/proc/self/fd/{descriptor}").readlink())


def _is_a_stream(path: str) -> bool:
    if not os.access(path, os.F_OK):
        return False
    return stat.S_IFMT(Path(path).stat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR)
