"""The command: a thin shell that turns flags into calls, and errors into one plain message."""

import os
import re
import signal
import sys
import warnings
from typing import Any, NoReturn

import click

from eigenlens.cli.commands import app
from eigenlens.cli.flags import mended_command
from eigenlens.errors import EigenlensError, EigenlensWarning
from eigenlens.names import printable
from eigenlens.notes import Note
from eigenlens.wording import Audience

_BAD_INPUT, _INTERRUPTED = 2, 130


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run the command. Bad input exits with 2 and one plain message."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Leaving by an exception lets half-written outputs be removed on the way.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            words = _with_draws(arguments)
            code = app(words, prog_name="eigenlens", standalone_mode=False, obj=arguments)
            sys.stdout.flush()
        sys.exit(code or 0)
    except (KeyboardInterrupt, click.Abort):
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        _discard_output()
        sys.exit(1)
    except click.ClickException as error:
        error.show()
    except EigenlensError as error:
        _say("error", error.text(Audience.COMMAND))
        if remedy := error.fields.get("remedy"):
            print(f"To go on, run:\n  {mended_command(arguments, remedy)}", file=sys.stderr)
    except OSError as error:
        _say("error", printable(error))
        _discard_output()
    except MemoryError:
        _say("error", "The machine ran out of memory. Keep fewer components, or fewer columns.")
    sys.exit(_BAD_INPUT)


def _say(kind: str, message: str) -> None:
    print(f"{kind}: {message}", file=sys.stderr)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    note = message.args[0] if isinstance(message, EigenlensWarning) else None
    _say("warning", note.text(Audience.COMMAND) if isinstance(note, Note) else printable(message))


def _discard_output() -> None:
    """Or else Python would try once more to write it as it exits, and print a traceback."""
    if sys.__stdout__ is not None and sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())


def _with_draws(arguments: list[str]) -> list[str]:
    """--bootstrap may stand alone, even before a file, which Click would take for its value."""
    following = [*arguments[1:], ""]
    return [
        "--bootstrap=1000" if word == "--bootstrap" and not re.fullmatch(r"-?\d+", after) else word
        for word, after in zip(arguments, following, strict=False)
    ]
