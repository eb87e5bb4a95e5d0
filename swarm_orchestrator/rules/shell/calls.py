"""One program with its arguments, as the rules see it."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

UNKNOWN = "\N{HORIZONTAL ELLIPSIS}"
"""Stands for text that only running the command would tell."""


class Written(str):
    """An argument that stands as one word in the command's own text, where a rewrite can replace it."""

    span: tuple[int, int]


class Call(NamedTuple):
    program: str
    """Without its directory. Empty for a redirection or assignment alone."""
    arguments: Sequence[str]
    directory: str
    variables: Mapping[str, str]
    """Those that the command text has set by then."""
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    """The targets of redirections."""
    stdin: str = ""
    fed_by: "Sequence[Call]" = ()
    """What comes before it in a pipeline."""
    made_from: "Sequence[Call]" = ()
    """Those whose output is in its words."""
    expands: Sequence[str] = ()
    """The inherited variables that are in its words."""
    is_shown: bool = True
    """Its output reaches the agent, and not a pipe, a file or a substitution."""
    is_substituted: bool = False
    name: str = ""
    """The program as it was written."""
    company: "Sequence[Call]" = ()
    """All the calls of the command, this one too."""

    def __str__(self) -> str:
        import shlex

        return shlex.join([self.program, *self.arguments])

    def path(self, argument: str) -> str:
        """Absolute, unless it starts with UNKNOWN."""
        if argument.startswith(UNKNOWN):
            return argument
        path = posixpath.normpath(posixpath.join(self.directory, argument))
        return path[1:] if path.startswith("//") else path if path.startswith(("/", UNKNOWN)) else UNKNOWN

    def sources(self) -> "Iterator[Call]":
        """Every call whose output reaches this one."""
        waiting, seen = [*self.fed_by, *self.made_from], set()
        while waiting:
            if id(call := waiting.pop()) not in seen:
                seen.add(id(call))
                waiting += [*call.fed_by, *call.made_from]
                yield call


class Options:
    """Arguments read as getopt would. `valued` names the options that take a value, such as "-m --message"."""

    def __init__(self, arguments: Sequence[str], valued: str = "", stops_at_operand: bool = False) -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.after_dashes: list[str] = []
        takes_value, rest = valued.split(), iter(arguments)
        for argument in rest:
            if argument == "--":
                self.after_dashes = list(rest)
                self.operands += self.after_dashes
            elif argument.startswith("--"):
                name, equals, value = argument.partition("=")
                self.given.append((name, next(rest, "") if name in takes_value and not equals else value))
            elif argument.startswith("-") and argument != "-":
                for after, letter in enumerate(argument[1:], 2):
                    is_valued = f"-{letter}" in takes_value
                    self.given.append((f"-{letter}", argument[after:] or next(rest, "") if is_valued else ""))
                    if is_valued:
                        break
            else:
                self.operands += [argument, *(rest if stops_at_operand else ())]

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def values(self, names: str) -> list[str]:
        return [value for name, value in self.given if name in names.split()]


def git_parts(call: Call) -> tuple[Call, str, list[str], list[str]]:
    """The call in the directory that git will work in, the subcommand, its arguments, and the `-c` settings."""
    options = Options(call.arguments, "-C -c --git-dir --work-tree --namespace --config-env", stops_at_operand=True)
    for directory in options.values("-C --work-tree"):
        call = call._replace(directory=call.path(directory))
    subcommand, *arguments = options.operands or [""]
    return call, subcommand, arguments, options.values("-c")
