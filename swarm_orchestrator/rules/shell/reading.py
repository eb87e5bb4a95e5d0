"""Follows a parsed command as a shell would, through variables, `cd` and wrappers, and runs none of it."""

import re
from collections.abc import Sequence

from swarm_orchestrator.rules.shell.calls import UNKNOWN, Call, Options, Written
from swarm_orchestrator.rules.shell.syntax import (
    MAX_DEPTH,
    Command,
    Script,
    Substitution,
    Text,
    TooDeep,
    Variable,
    Word,
    parse,
)
from swarm_orchestrator.rules.shell.wrappers import SHELLS, output_of, scripts_of, wrapped

MAX_CALLS, MAX_ALTERNATIVES, MAX_VALUE = 5000, 256, 1_000_000
DECLARATIONS = ("export", "local", "declare", "readonly", "typeset")
FORK_BOMB = "(fork bomb)"


def calls_in(text: str, directory: str, home: str, root: str) -> list[Call]:
    """Every call that `text` could make, whichever way its conditions go. Raises `TooDeep`."""
    shell = _Shell([], directory, root, {"HOME": [home], "TMPDIR": ["/tmp"]})
    shell.run(parse(text))
    return shell.calls


class _Shell:
    def __init__(self, calls: list[Call], directory: str, root: str, values: dict[str, list[str]]) -> None:
        self.calls, self.directory, self.root = calls, directory, root
        self.values = values
        """A loop's variable has several."""
        self.origins: dict[str, list[Call]] = {}
        self.earlier_directories: list[str] = []
        self.depth, self.is_shown, self.is_substituted, self.has_spans = 0, True, False, True
        self._made_from: list[Call] = []
        self._expands: list[str] = []

    def _subshell(self) -> "_Shell":
        child = _Shell(self.calls, self.directory, self.root, dict(self.values))
        child.origins, child.depth = dict(self.origins), self.depth + 1
        child.earlier_directories = self.earlier_directories[-1:]
        child.is_shown, child.is_substituted, child.has_spans = self.is_shown, self.is_substituted, self.has_spans
        if child.depth > MAX_DEPTH:
            raise TooDeep
        return child

    def run(self, script: Script, fed_by: Sequence[Call] = ()) -> list[Call]:
        """Returns the calls whose output is the script's."""
        outputs: list[Call] = []
        for pipeline in script:
            last = fed_by
            for command in pipeline:
                # The body of `… | while read` follows as commands of this shell, and needs what was read.
                is_piped = len(pipeline) > 1 and "read" not in (word.bare for word in command.words[:2])
                shell = self._subshell() if is_piped or command.is_subshell else self
                shell.is_shown = self.is_shown and (command is pipeline[-1] or shell is self)
                last = shell._command(command, last)
            outputs += last
        return outputs

    def _command(self, command: Command, fed_by: Sequence[Call]) -> list[Call]:
        self._made_from, self._expands = [], []
        words, assigned = list(command.words), dict[str, list[str]]()
        while words and self._assign(words[0], assigned):
            words.pop(0)
        if words and words[0].bare in DECLARATIONS:
            words = [word for word in words[1:] if not self._assign(word, assigned) and not self._expand(word)]
        arguments = [argument for word in words for argument in self._expand(word)]
        if not arguments:
            self.values |= assigned
        elif arguments[0] in ("for", "select") and len(arguments) > 1:
            self.values[arguments[1]], self.origins[arguments[1]] = arguments[3:] or [UNKNOWN], self._made_from
            arguments = []
        elif arguments[0] == "read":
            self.values |= {name: [UNKNOWN] for name in arguments[1:]}
            self.origins |= {name: list(fed_by) for name in arguments[1:]}
        name = arguments[0] if arguments else ""
        variables = {key: values[0] for key, values in (self.values | assigned).items()}
        call = Call(name.rpartition("/")[2], arguments[1:], self.directory, variables, name=name, fed_by=fed_by)
        call = self._redirected(call._replace(stdin="\n".join(filter(None, map(output_of, fed_by)))), command)
        outputs = self._follow(call._replace(made_from=self._made_from, expands=self._expands, company=self.calls))
        if command.defines and any(_calls_twice(command.defines, pipeline) for pipeline in command.body):
            self.calls.append(call._replace(program=FORK_BOMB))
        was_shown, self.is_shown = self.is_shown, call.is_shown
        outputs = self.run(command.body, fed_by) or outputs
        self.is_shown = was_shown
        return outputs

    def _redirected(self, call: Call, command: Command) -> Call:
        reads, writes, stdin, is_shown = [], [], call.stdin, self.is_shown
        for operator, word in command.redirections:
            targets = self._expand(word, splits=False)
            if operator == "<<<":
                stdin = "\n".join(targets)
            elif operator == "<":
                reads += targets
            elif not (operator.endswith("&") and targets[0].rstrip("-") in ("", *"0123456789")):
                writes += targets
                is_shown = is_shown and (operator == "2>" or targets[0] in ("/dev/stdout", "/dev/stderr"))
        return call._replace(
            reads=reads, writes=writes, stdin=stdin, is_shown=is_shown, is_substituted=self.is_substituted
        )

    def _follow(self, call: Call, depth: int = 0) -> list[Call]:
        if len(self.calls) >= MAX_CALLS or depth > MAX_DEPTH:
            raise TooDeep
        self.calls.append(call)
        self._change_directory(call)
        outputs = [output for inner in wrapped(call) for output in self._follow(inner, depth + 1)]
        for script, directory in scripts_of(call):
            child = self._subshell()
            child.directory, child.has_spans, child.is_shown = directory, False, call.is_shown
            child.values |= {name: [value] for name, value in call.variables.items() if name not in self.values}
            if call.program in SHELLS:
                given = Options(call.arguments, "-o", stops_at_operand=True).operands[1:]
                child.values |= {str(number): [value] for number, value in enumerate(given)}
                child.values["@"] = given[1:] or [UNKNOWN]
            outputs += child.run(parse(script), call.fed_by if script != call.stdin else ())
        return [call] if call.program == "find" else outputs or [call]

    def _change_directory(self, call: Call) -> None:
        if call.program not in ("cd", "pushd", "popd"):
            return
        target = next(iter(Options(call.arguments).operands), self.values["HOME"][0])
        if call.program == "popd" or target == "-":
            self.directory = self.earlier_directories.pop() if self.earlier_directories else UNKNOWN
        else:
            self.earlier_directories.append(self.directory)
            self.directory = call.path(target)

    def _assign(self, word: Word, assigned: dict[str, list[str]]) -> bool:
        first = word.parts[0] if word.parts else None
        if not isinstance(first, Text) or first.is_quoted:
            return False
        name, equals, rest = first.text.partition("=")
        if not equals or not name.removesuffix("+").isidentifier():
            return False
        before = len(self._made_from)
        assigned[name] = self._expand(Word([Text(rest, False), *word.parts[1:]]), splits=False)
        self.origins[name] = self._made_from[before:]
        return True

    def _expand(self, word: Word, splits: bool = True) -> list[str]:
        """A word with several possible values counts as all of them, side by side."""
        pieces, length, is_split = [list[str]()], 0, False
        for part in word.parts:
            values = self._values(part, is_first=part is word.parts[0]) or [""]
            # Only the first variable with several values counts with all of them, or nested loops would explode.
            values = values[:1] if len(pieces) > 1 and isinstance(part, Variable) else values
            if splits and not part.is_quoted and not isinstance(part, Text):
                values, is_split = ["\0".join(value.split()) for value in values], True
            length += max(map(len, values))
            if length > MAX_VALUE or len(pieces) * len(values) > MAX_ALTERNATIVES:
                raise TooDeep
            if len(values) > 1:
                pieces = [list(start) for start in pieces for _ in values]
            for number, start in enumerate(pieces):
                start.append(values[number % len(values)])
        choices = list(map("".join, pieces))
        if is_split:
            return [piece for choice in choices for piece in choice.split("\0") if piece]
        if len(choices) == 1 and word.span and self.has_spans:
            written = Written(choices[0])
            written.span = word.span
            return [written]
        return choices

    def _values(self, part: Text | Variable | Substitution, is_first: bool) -> list[str]:
        if isinstance(part, Substitution):
            child = self._subshell()
            child.is_shown, child.is_substituted = False, True
            outputs = child.run(part.script)
            self._made_from += outputs
            return [self._printed(outputs[-1]) if outputs else ""]
        if isinstance(part, Variable):
            return self._variable(part)
        if part.is_quoted:
            return [part.text]
        text = part.text
        if is_first and text.startswith("~"):
            user, slash, rest = text[1:].partition("/")
            text = ({"": self.values["HOME"][0], "root": "/root"}.get(user) or f"/home/{user}") + slash + rest
        if "," in text and (braces := re.search(r"\{([^{},]*,[^{}]*)\}", text)):
            return [text[: braces.start()] + each + text[braces.end() :] for each in braces[1].split(",")]
        return [text]

    def _variable(self, variable: Variable) -> list[str]:
        operands = self._expand(variable.operand, splits=False) if variable.operand else []
        self._made_from += self.origins.get(variable.name, ())
        directories = {"PWD": [self.directory], "OLDPWD": self.earlier_directories[-1:] or None}
        known = directories.get(variable.name) or self.values.get(variable.name)
        if known is None and variable.operator not in ("+", "arithmetic"):
            self._expands.append(variable.name)
        if known and variable.operator in ("", "-", "=", "?"):
            return known
        if variable.operator in ("-", "="):
            return operands
        # `${NAME:?}` cannot be empty, and one more unknown character says so.
        return [UNKNOWN * 2 if variable.operator == "?" else UNKNOWN]

    def _printed(self, call: Call) -> str:
        operands = Options(call.arguments).operands
        if call.program == "pwd":
            return call.directory
        if call.program == "git" and "--show-toplevel" in call.arguments:
            return self.root
        if call.program == "mktemp":
            return f"/tmp/{UNKNOWN}"
        if call.program in ("which", "command") and operands:
            return f"{UNKNOWN}/{operands[0]}"
        if call.program == "basename" and len(operands) == 1:
            return operands[0].rstrip("/").rpartition("/")[2]
        if call.program in ("realpath", "readlink", "dirname") and operands:
            return call.path(operands[0] + "/.." * (call.program == "dirname" and UNKNOWN not in operands[0]))
        return output_of(call) or UNKNOWN


def _calls_twice(function: str, pipeline: Sequence[Command]) -> bool:
    return sum(command.words[0].bare == function for command in pipeline if command.words) > 1
