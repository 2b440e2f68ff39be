"""Finding inputs, and writing outputs whole or not at all."""

import atexit
import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.names import listing, printable

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
STDIN = Path("-")


def expand(paths: Paths) -> list[Path]:
    """The files that one or more paths or glob patterns name. "-" is standard input."""
    found: list[Path] = []
    for each in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(os.path.expanduser(each))
        # A name that exists is never a pattern: "data [2].csv".
        literal = path == STDIN or os.path.exists(path)
        matches = [path] if literal else sorted(map(Path, glob.glob(str(path))))
        if not matches:
            raise InputError(
                "no-such-file",
                "There is no file {path}. Check its name and folder.",
                path=str(each),
            )
        for match in matches:
            if match.is_dir():
                raise InputError(
                    "folder-as-file",
                    "{path} is a folder. Name a file, or several with a pattern such as {pattern}.",
                    path=str(match),
                    pattern=str(match / "*.csv"),
                )
        found += matches
    if not found:
        raise InputError("no-files", "No file was named. Give at least one.")
    return found


def rereadable(path: Path) -> Path:
    """The path itself, or for a pipe a copy that lasts as long as the process."""
    if path != STDIN and path.is_file():
        return path
    with tempfile.NamedTemporaryFile(prefix="eigenlens-", delete=False) as copy:
        atexit.register(Path(copy.name).unlink, missing_ok=True)
        if path == STDIN:
            shutil.copyfileobj(sys.stdin.buffer, copy)
        else:
            with path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
    return Path(copy.name)


def check_output(
    path: PathLike, inputs: Iterable[PathLike] = (), suffixes: Iterable[str] | None = None
) -> Path:
    """The path of an output, once sure that it can be written and would destroy no input."""
    target = Path(os.path.expanduser(path))
    folder = Path(os.path.realpath(target)).parent
    allowed = list(suffixes or ())
    if os.path.isdir(target):
        fault = "it is a folder. Add a file name"
    elif allowed and target.suffix.lower() not in allowed:
        fault = f"its name must end in {listing(allowed, 9, last='or')}"
    elif not os.path.isdir(folder):
        fault = f"there is no folder {printable(target.parent)}. Create it first"
    elif not os.access(folder, os.W_OK | os.X_OK):
        fault = "its folder is not writable. Choose another"
    elif not os.path.exists(target):
        return target
    elif any(_is_same(target, each) for each in inputs):
        fault = "it is also an input. Choose another name"
    elif not (target.is_file() and os.access(target, os.W_OK)):
        fault = "it is read-only, or not an ordinary file. Choose another name"
    else:
        return target
    raise unwritable(path, fault)


def unwritable(path: PathLike, reason: str) -> InputError:
    """The error for an output that cannot be written."""
    return InputError("unwritable", "Cannot write {path}: {reason}.", path=str(path), reason=reason)


def _is_same(target: Path, source: PathLike) -> bool:
    try:
        status = os.stat(sys.stdin.fileno() if Path(source) == STDIN else source)
    except OSError:
        return False
    return os.path.samestat(target.stat(), status)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """A temporary path beside `path`, which replaces it on success and is removed on failure."""
    target = Path(os.path.realpath(check_output(path)))
    draft = target.with_name(f".eigenlens-{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except PermissionError as error:  # on Windows, any file that Excel has open
        raise unwritable(path, "permission was denied. Close it, if it is open") from error
    except OSError as error:
        raise unwritable(path, error.strerror or str(error)) from error
    finally:
        draft.unlink(missing_ok=True)
