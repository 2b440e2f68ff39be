"""Flags from options classes, and options from the flags that were given."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, TypeVar, cast

import click

from eigenlens.declarations import Declaration, declarations
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.names import printable
from eigenlens.options import Options
from eigenlens.wording import Audience, command_words, flag, word

T = TypeVar("T")
_UNLIKE_PYTHON = {"n_components": "auto"}  # defaults: a summary of all components says little


class Invocation(NamedTuple):
    """One run of a command."""

    words: list[str]  # as typed
    paths: tuple[str, ...]
    given: Mapping[str, Any]  # each flag's text, or None

    def options(self, kind: type[T], **more: Any) -> T:
        """An instance of an options class, from those of its flags that were given."""
        values = {
            name: _parsed(name, declared, text)
            for name, (_, declared) in declarations(cast(type, kind)).items()
            if declared.has_flag and (text := self.given.get(name)) not in (None, ())
        }
        return kind(**values | more)


def _parsed(name: str, declared: Declaration, text: Any) -> Any:
    if declared.metavar is None:
        return text
    try:
        return declared.parse(text)
    except InputError:
        raise
    except ValueError:
        raise InputError(
            "not-a-number", "`{option}` takes a number, not {text:quoted}.", option=name, text=text
        ) from None


class CommandWithSections(click.Command):
    """A command whose flags come from options classes, under a heading for each."""

    def __init__(self, *arguments: Any, sections: Mapping[str, type], **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.sections: dict[str, list[click.Option]] = {}
        for heading, kind in sections.items():
            known = {parameter.name for parameter in self.params}
            self.sections[heading] = [each for each in _flags(kind) if each.name not in known]
            self.params += self.sections[heading]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, flags in self.sections.items():
            with formatter.section(heading):
                formatter.write_dl([entry for f in flags if (entry := f.get_help_record(ctx))])


def _flags(kind: type) -> Iterable[click.Option]:
    for name, (default, declared) in declarations(kind).items():
        if not declared.has_flag:
            continue
        long, help = f"--{name.replace('_', '-')}", word(declared.help, {}, Audience.COMMAND)
        if declared.metavar is None:
            names = long if default is False else f"{long}/--no-{long[2:]}"
            help += " On by default." if default else ""
            yield click.Option([names], is_flag=True, default=None, help=help)
            continue
        default = _UNLIKE_PYTHON.get(name, default)
        if declared.choices:
            help += f" [{'|'.join(map(str, declared.choices))}]"
        if declared.repeatable:
            help += " Repeatable."
        elif default is not True and default not in (None, ()):
            help += f" By default {default}."
        yield click.Option(
            list(dict.fromkeys([flag(name), long])),
            metavar=declared.metavar,
            multiple=declared.repeatable,
            default=_UNLIKE_PYTHON.get(name),
            help=help,
        )


def mended_command(arguments: list[str], remedy: dict[str, Any]) -> str:
    """What was typed, with the options that mend it in place of any that they overrule."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    words, known = arguments[:end], declarations(Options) | declarations(ReadOptions)
    for name, value in remedy.items():
        single = name in known and known[name][1].metavar and not known[name][1].repeatable
        if single and flag(name) in words:
            at = words.index(flag(name))
            del words[at : at + 2]
        words += command_words(name, value)
    return printable(shlex.join(["eigenlens", *words, *arguments[end:]]))
