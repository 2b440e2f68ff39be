"""Where a report's data came from, without the folders of the machine that it was made on."""

import os
import re
import shlex
from pathlib import Path

from eigenlens.io.paths import STDIN


def file_name(paths: list[Path]) -> str | None:
    """The name of the file, or of the first of several. Rows in memory or a pipe have none."""
    if not paths or paths[0] == STDIN:
        return None
    return paths[0].name + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")


def stem_of(name: str) -> str:
    """What the names of saved figures start with."""
    return re.sub(r"\W+", "-", re.sub(r"\.[A-Za-z].*", "", name)).strip("-")[:40]


def public_command(command: str, rows: bool) -> str:
    """The command with each path cut to its file's name and, without `rows`, no row's name."""
    try:
        words = shlex.split(command)
    except ValueError:  # an open quote: it is no shell's command, but may hold paths all the same
        words = command.split()
    naming_rows = ["--labels"]
    if "--transpose" in words:  # the file's columns are the rows
        naming_rows += ["--exclude", "--variables"]
    public = []
    for before, word in zip(["", *words], words, strict=False):
        flag, sign, value = word.partition("=") if word.startswith("--") else ("", "", word)
        if not rows and (flag or before) in naming_rows and value:
            value = "..."
        public.append(flag + sign + without_folders(value))
    return command if public == words else shlex.join(public)


def without_folders(word: str) -> str:
    """A path's last part. Other words with a slash, such as km/h, are in no folder that exists."""
    folder, name = os.path.split(os.path.expanduser(word))
    in_folder = os.path.isabs(folder) or os.path.isdir(re.split(r"[*?\[]", folder)[0] or folder)
    return name if in_folder else word
