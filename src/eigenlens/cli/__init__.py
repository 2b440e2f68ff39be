"""The command. `flags` declares it, and loads nothing heavy, so that --help answers at once."""

import atexit
import gc
import os
import re
import sys
import warnings
from typing import Any

import click

from eigenlens.cli.flags import app
from eigenlens.errors import EigenlensError, EigenlensWarning
from eigenlens.names import printable
from eigenlens.notes import Note
from eigenlens.wording import Audience

# The library's messages name its keywords. What is in quotes is the user's own text, and stays.
_KEYWORD = re.compile(
    r"""(?<![\w=])'.*?'(?!\w)|\b(?P<name>n_components|n_obs|missing(?==)|correlation(?==)"""
    r"""|solver(?==)|(?:scale|center|robust|tol)(?==))(?:=['"]?(?P<value>[\w.+-]*\w)['"]?)?"""
)
_FLAGS = {"scale=False": "--no-scale", "center=False": "--no-center", "robust=True": "--robust"}


def _as_flag(match: re.Match[str]) -> str:
    if match["name"] is None:
        return match[0]
    flag = "-k" if match["name"] == "n_components" else f"--{match['name'].replace('_', '-')}"
    value = {None: "", "True": " standard"}.get(match["value"], f" {match['value']}")
    return _FLAGS.get(match[0], flag + value)


def _say(kind: str, message: object) -> None:
    message = message.args[0] if isinstance(message, EigenlensWarning) else message
    if isinstance(message, EigenlensError | Note) and message.code not in ("text", "changed"):
        print(f"{kind}: {message.text(Audience.COMMAND)}", file=sys.stderr)
        return
    print(f"{kind}: {printable(_KEYWORD.sub(_as_flag, str(message)))}", file=sys.stderr)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    _say("warning", message)


def _with_draws(arguments: list[str]) -> list[str]:
    """--bootstrap may stand alone, even before a file, which Click would take for its value."""
    following = [*arguments[1:], ""]
    return [
        "--bootstrap=1000" if word == "--bootstrap" and not after.lstrip("-").isdigit() else word
        for word, after in zip(arguments, following, strict=False)
    ]


def main(arguments: list[str] | None = None) -> None:
    """Run the command. Bad input exits with 2 and one plain message."""
    if arguments is None:
        # The process is ours, and short: most of what the collector would walk is imported code.
        gc.set_threshold(2_000_000)
        atexit.register(gc.freeze)
        arguments = sys.argv[1:]
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            words = _with_draws(arguments)
            sys.exit(app(words, prog_name="eigenlens", standalone_mode=False, obj=arguments) or 0)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except (KeyboardInterrupt, click.Abort):
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (EigenlensError, OSError) as error:
        _say("error", error)
        sys.exit(2)
    except MemoryError:
        _say("error", "The machine ran out of memory. Keep fewer components, or fewer columns.")
        sys.exit(2)
