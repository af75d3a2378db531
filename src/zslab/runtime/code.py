"""Which code computes a thing: a module's source, and that of all the modules that it imports."""

import ast
import hashlib
import sys
import uuid
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import version
from importlib.util import find_spec, resolve_name
from pathlib import Path

from zslab import __version__

_PACKAGE = Path(__file__).parents[1]
_NUMERIC_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch", "pytorch-lightning", "numba")

# The source of each loaded module as it was first seen, which is the code that runs.
_as_loaded: dict[str, tuple[ModuleSpec, bytes]] = {}


@cache
def code_version() -> str:
    """The release, with a hash of its whole source and the numeric libraries. It labels runs."""
    sources = (file.read_bytes() for file in sorted(_PACKAGE.rglob("*.py")))
    return f"{__version__}+{_hash([*sources, _libraries()]).hex()[:12]}"


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "zslab"


def code_digest(module: str) -> bytes:
    """A hash that changes with the module or anything that it imports, and with nothing else.

    Imports are read from the source, so those inside functions count. zslab's modules and the
    user's count by their source, and an installed library by when it was installed.
    """
    return _own_digest(module) if is_ours(module) else _digest(module)


def _digest(root: str) -> bytes:
    hashes: dict[str, bytes] = {}
    waiting = [root]
    followed = {"zslab", root.partition(".")[0]} - {"torch", "pytorch_lightning"}
    while waiting:
        if (name := waiting.pop()) in hashes:
            continue
        hashes[name] = b""
        spec = _find(name)
        file = Path(spec.origin) if spec and spec.origin and spec.has_location else None
        if name == "__main__":
            file = Path(getattr(sys.modules[name], "__file__", ""))
        if file is None or not file.is_file():
            # A class that was typed into a notebook has no source, so its results are not reused.
            hashes[name] = uuid.uuid4().bytes if name == root else b""
            continue
        top, status = name.partition(".")[0], file.stat()
        is_installed = bool({"site-packages", "dist-packages"} & set(file.parts))
        if is_installed and top not in followed:
            hashes[name] = f"{status.st_size} {status.st_mtime_ns}".encode()
            waiting.append(top)
            continue
        source = file.read_bytes()
        hashes[name] = _hash(dict.fromkeys([_loaded_source(name, source), source]))
        parent = name.rpartition(".")[0]
        package = name if file.stem == "__init__" else parent
        imports = _imports(source, package) if file.suffix == ".py" else ()
        if is_ours(name):
            # Its libraries count by version, and the package's front page not at all.
            waiting += (other for other in imports if other.startswith("zslab."))
        else:
            waiting += (*imports, parent or name)
    found = sorted(name.encode() + value for name, value in hashes.items() if value)
    return _hash([*found, _libraries()])


_own_digest = cache(_digest)


def _loaded_source(name: str, source: bytes) -> bytes:
    """A module that was edited after its import still runs as it was, until it is reloaded."""
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if spec is None:
        return source
    if name not in _as_loaded or _as_loaded[name][0] is not spec:
        _as_loaded[name] = spec, source
    return _as_loaded[name][1]


def _find(name: str) -> ModuleSpec | None:
    """Find a module without importing its packages. None is the standard library, or no module."""
    package, _, last = name.rpartition(".")
    if name == "__main__" or name.partition(".")[0] in sys.stdlib_module_names:
        return None
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if not package:
        return find_spec(name)
    parent = _find(package)
    folders = parent and parent.submodule_search_locations
    return PathFinder.find_spec(last, list(folders)) if folders else None


@lru_cache(1024)
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    """Every name that may be an imported module. `from a import b` gives both a and a.b."""

    def names(node: ast.AST) -> Iterator[str]:
        match node:
            case ast.Import(names=aliases):
                yield from (alias.name for alias in aliases)
            case ast.ImportFrom(module=module, names=aliases, level=level) if package or not level:
                base = resolve_name("." * level + (module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in aliases))
            case ast.Call(
                func=ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(str(name)), *_],
            ) if name[:1].isidentifier():
                yield name

    try:
        return tuple(name for node in ast.walk(ast.parse(source)) for name in names(node))
    except SyntaxError, ImportError:  # The error is met, and reported, when the module is used.
        return ()


@cache
def _libraries() -> bytes:
    return " ".join(map(version, _NUMERIC_LIBRARIES)).encode()


def _hash(pieces: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(piece).digest() for piece in pieces)).digest()
