"""A parser for bash. It forgives syntax errors, because a shell runs whatever comes before one."""

import re

MAX_DEPTH = 40
PLAIN = re.compile(r"""[^\s;&|<>()'"\\$`]+""")
PLAIN_IN_QUOTES = re.compile(r'[^"\\$`]+')
NAME = re.compile(r"[A-Za-z_]\w*|[0-9@*#?$!-]")
REDIRECTION = re.compile(r"\d*(<<<|<<-?|&?>>|&>|>[&|]?|<[&>]?)(?!\()")
LEADING_KEYWORDS = ("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "coproc")


class TooDeep(Exception):
    pass


# These are plain classes because a hook defines them on every call, and named tuples take longer to define.
class Text:
    def __init__(self, text: str, is_quoted: bool) -> None:
        self.text, self.is_quoted = text, is_quoted


class Variable:
    def __init__(self, name: str, is_quoted: bool, operator: str = "", operand: "Word | None" = None) -> None:
        self.name, self.is_quoted, self.operator, self.operand = name, is_quoted, operator, operand


class Substitution:
    def __init__(self, script: "Script", is_quoted: bool) -> None:
        self.script, self.is_quoted = script, is_quoted


class Word:
    def __init__(self, parts: list[Text | Variable | Substitution], span: tuple[int, int] | None = None) -> None:
        self.parts, self.span = parts, span

    @property
    def bare(self) -> str | None:
        """Its text, if it has neither quotes nor expansions."""
        only = self.parts[0] if len(self.parts) == 1 else None
        return only.text if isinstance(only, Text) and not only.is_quoted else None


class Command:
    """Either words, or a body in braces or parentheses."""

    def __init__(self) -> None:
        self.words: list[Word] = []
        self.redirections: list[tuple[str, Word]] = []
        self.body: Script = []
        self.is_subshell = False
        self.defines: str | None = None


Script = list[list[Command]]
"""Pipelines, in the order written."""


def parse(text: str) -> Script:
    return _Parser(text).script()


class _Parser:
    def __init__(self, text: str, depth: int = 0, has_spans: bool = True) -> None:
        self.text, self.at, self.depth, self.has_spans = text, 0, depth, has_spans
        self.heredocs: list[tuple[Word, str, bool, bool]] = []

    def script(self, closer: str = "") -> Script:
        """Up to and including `closer`. That of a `case` branch, `esac`, is left for the caller."""
        self._descend()
        script: Script = []
        while self._skip(newlines=True):
            if closer == "esac" and (self._take(";;&", ";;", ";&") or self._is_at_word("esac")):
                break
            if (closer == ")" or (closer == "}" and self._is_at_word("}"))) and self._take(closer):
                break
            if REDIRECTION.match(self.text, self.at) or not self._take(";", "&", "|", ")"):
                script.append(self._pipeline(closer))
        self.depth -= 1
        return script

    def _descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooDeep

    def _pipeline(self, closer: str) -> list[Command]:
        pipeline = [self._command(closer)]
        while not self._sees("||") and self._take("|&", "|"):
            self._skip(newlines=True)
            pipeline.append(self._command(closer))
        return pipeline

    def _command(self, closer: str) -> Command:
        command = Command()
        words = command.words
        while self._skip():
            if match := REDIRECTION.match(self.text, self.at):
                self.at = match.end()
                command.redirections.append(self._redirection("2>" if match[0] in ("2>", "2>>") else match[1]))
            elif self.text[self.at] in "\n;&|)" or (not words and closer and self._is_at_word(closer)):
                break
            elif self._sees("(("):
                words[:] = [Word([Text(":", False)]), self._arithmetic()]
            elif self._take("("):
                if words and self._skip() and self._take(")"):
                    command.defines = words[-1].bare
                    words.clear()
                    self._skip(newlines=True)
                else:
                    command.body += self.script(")")
                    command.is_subshell = True
            else:
                self._add(command, self._word())
        return command

    def _add(self, command: Command, word: Word) -> None:
        before = [each.bare for each in command.words[:3]]
        if word.bare == "{" and (not before or before == ["time"] or before[0] == "function"):
            command.defines = before[-1] if len(before) > 1 else command.defines
            command.words.clear()
            command.body += self.script("}")
        elif word.bare == "in" and len(before) == 2 and before[0] == "case":
            command.body += self._branches()
        elif not before and word.bare == "[[":
            command.words += [word, *self._words_until("]]")]
        elif before or word.bare not in LEADING_KEYWORDS:
            command.words.append(word)

    def _branches(self) -> Script:
        script: Script = []
        while self._skip(newlines=True) and not (self._is_at_word("esac") and self._take("esac")):
            patterns = Command()
            patterns.words = [Word([Text(":", False)]), *self._words_until(")")]
            script += [[patterns], *self.script("esac")]
        return script

    def _words_until(self, closer: str) -> list[Word]:
        """Where operators mean something else: in a test, a pattern or an array."""
        self._descend()
        words = []
        while self._skip(newlines=True) and not self._take(closer):
            if not self._take(*";&|<>()"):
                words.append(self._word())
        self.depth -= 1
        return words

    def _redirection(self, operator: str) -> tuple[str, Word]:
        self._skip()
        target = self._word()
        if operator not in ("<<", "<<-"):
            return operator, target
        body, end = Word([]), "".join(part.text for part in target.parts if isinstance(part, Text))
        self.heredocs.append((body, end, operator == "<<-", target.bare is None))
        return "<<<", body

    def _read_heredocs(self) -> None:
        waiting, self.heredocs = self.heredocs, []
        for body, end, strips_tabs, is_quoted in waiting:
            lines = []
            while self.at < len(self.text):
                start, self.at = self.at, self._find("\n") + 1
                line = self.text[start : self.at - 1].lstrip("\t" if strips_tabs else "")
                if line == end or line.startswith(f"{end})"):
                    self.at -= 0 if line == end else len(line) - len(end) + 1
                    break
                lines.append(line)
            text = "\n".join(lines)
            body.parts = [Text(text, True)] if is_quoted else self._apart(text)._in_quotes("")

    def _word(self) -> Word:
        start = self.at
        parts: list[Text | Variable | Substitution] = []
        while self.at < len(self.text):
            if match := PLAIN.match(self.text, self.at):
                self.at = match.end()
                parts.append(Text(match[0], False))
                if match[0][-1] in "=@+*?" and self._take("("):
                    for word in self._words_until(")"):
                        parts += [*word.parts, Text(" ", True)]
            elif self._take("\\\n"):
                continue
            elif self._take("\\"):
                parts.append(Text(self.text[self.at : self.at + 1], True))
                self.at += 1
            elif self._take("'"):
                end = self._find("'")
                parts.append(Text(self.text[self.at : end], True))
                self.at = end + 1
            elif self._take("$'"):
                parts.append(Text(unescaped(self._until_unescaped("'")), True))
            elif self._take('"', '$"'):
                parts += [Text("", True), *self._in_quotes('"')]
            elif self._take("<(", ">("):
                parts.append(Substitution(self.script(")"), True))
            elif self.text[self.at] in "$`":
                parts.append(self._expansion(is_quoted=False))
            else:
                break
        if len(parts) > 1 and all(isinstance(part, Text) and not part.is_quoted for part in parts):
            parts = [Text("".join(part.text for part in parts if isinstance(part, Text)), False)]
        return Word(parts, (start, self.at) if self.has_spans else None)

    def _in_quotes(self, closer: str) -> list[Text | Variable | Substitution]:
        parts: list[Text | Variable | Substitution] = []
        while self.at < len(self.text) and not (closer and self._take(closer)):
            if match := PLAIN_IN_QUOTES.match(self.text, self.at):
                self.at = match.end()
                parts.append(Text(match[0], True))
            elif self.text[self.at] in "$`":
                parts.append(self._expansion(is_quoted=True))
            elif not self._take("\\\n"):
                self.at += self._sees("\\$", "\\`", '\\"', "\\\\") + 1
                parts.append(Text(self.text[self.at - 1], True))
        return parts

    def _expansion(self, is_quoted: bool) -> Text | Variable | Substitution:
        if self._take("`"):
            inner = re.sub(r"\\([`$\\])", r"\1", self._until_unescaped("`"))
            return Substitution(self._apart(inner).script(), is_quoted)
        self.at += 1
        if self._sees("(("):
            return Variable("", is_quoted, "arithmetic", self._arithmetic())
        if self._take("("):
            return Substitution(self.script(")"), is_quoted)
        if self._sees("{"):
            inner = self._balanced("{", "}")
            name = match[0] if (match := NAME.match(inner)) else ""
            rest = inner[len(name) :].removeprefix("[@]").removeprefix("[*]").removeprefix(":")
            return Variable(name, is_quoted, rest[:1], Word(self._apart(rest[1:])._in_quotes("")))
        if match := NAME.match(self.text, self.at):
            self.at = match.end()
            return Variable(match[0], is_quoted)
        return Text("$", is_quoted)

    def _arithmetic(self) -> Word:
        inner = self._balanced("(", ")")
        # Without the second closing parenthesis right there, it was one subshell inside another.
        is_arithmetic = inner.endswith(")") and not any(each in inner for each in (") |", "); ", ") &&"))
        parser = self._apart(inner)
        return Word(parser._in_quotes("") if is_arithmetic else [Substitution(parser.script(), True)])

    def _balanced(self, opener: str, closer: str) -> str:
        start, depth = self.at + 1, 0
        while self.at < len(self.text):
            depth += (self.text[self.at] == opener) - (self.text[self.at] == closer)
            self.at += 1
            if depth == 0:
                return self.text[start : self.at - 1]
        return self.text[start:]

    def _until_unescaped(self, closer: str) -> str:
        start = self.at
        while self.at < len(self.text) and self.text[self.at] != closer:
            self.at += 2 if self.text[self.at] == "\\" else 1
        self.at += 1
        return self.text[start : self.at - 1]

    def _apart(self, text: str) -> "_Parser":
        parser = _Parser(text, self.depth, has_spans=False)
        parser._descend()
        return parser

    def _skip(self, newlines: bool = False) -> bool:
        """Passes blanks and comments, and says whether anything is left."""
        while self.at < len(self.text):
            character = self.text[self.at]
            if character == "#":
                self.at = self._find("\n")
            elif character == "\n" and newlines:
                self.at += 1
                self._read_heredocs()
            elif character != "\n" and character.isspace():
                self.at += 1
            elif not self._take("\\\n"):
                return True
        return False

    def _find(self, character: str) -> int:
        found = self.text.find(character, self.at)
        return len(self.text) if found < 0 else found

    def _sees(self, *choices: str) -> bool:
        return self.text.startswith(choices, self.at)

    def _is_at_word(self, word: str) -> bool:
        return self._sees(word) and not PLAIN.match(self.text, self.at + len(word))

    def _take(self, *choices: str) -> bool:
        for choice in choices:
            if self.text.startswith(choice, self.at):
                self.at += len(choice)
                return True
        return False


def unescaped(text: str) -> str:
    """As in `$'…'` and `printf`."""

    def meaning(match: re.Match[str]) -> str:
        code = match[1]
        if len(code) > 1 or code in "01234567":
            return chr(int(code[1:], 16) if code[0] in "xu" else int(code, 8))
        return {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)

    return re.sub(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|[0-7]{1,3}|.)", meaning, text) if "\\" in text else text
