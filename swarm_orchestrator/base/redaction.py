"""Find credentials in text and replace them. Standard library only, and linear in the length of the text."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

from swarm_orchestrator.base.directories import signing_key_file

MARKER = "[REDACTED:"


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    certain: bool
    """A certain secret refuses a patch. The others could be honest samples, and are only scrubbed from output."""


class _Shape:
    """A pattern that is compiled only for a text with one of its clues, since a hook scrubs little and exits."""

    def __init__(self, pattern: str, flags: int = 0, clues: Iterable[str] = ()) -> None:
        """Every match holds a clue, in lower case. By default that is the literal with which the pattern starts."""
        self.pattern, self._flags = pattern, flags
        self.clues = tuple(clues) or _literal_starts(pattern)

    def finditer(self, text: str) -> Iterator[re.Match[str]]:
        folded = _folded(text)
        if any(clue in folded for clue in self.clues):
            yield from re.finditer(self.pattern, text, self._flags)


def _literal_starts(pattern: str) -> tuple[str, ...]:
    start, choices, rest = re.findall(r"^([\w:/-]+)(?:\[(\w+)\](\w+))?", pattern.lower())[0]
    return tuple(start + choice + rest for choice in choices or [""])


_folded = lru_cache(maxsize=1)(str.lower)

# Each pattern starts with a literal, which `re` finds quickly, and has nothing after an open-ended run to backtrack
# for. Group 1 is the part that the issuer draws at random.
_TOKEN_SHAPES = [
    (kind, _Shape(pattern, re.ASCII))
    for kind, pattern in (
        ("anthropic-key", r"sk-ant-[a-z]{2,8}\d\d-([\w-]{32,})"),
        ("openai-key", r"sk-(?:proj|svcacct|admin|None)-([\w-]{40,})"),
        ("openai-key", r"sk-([A-Za-z0-9]{48,})"),
        ("openrouter-key", r"sk-or-v1-([0-9a-f]{64})"),
        ("google-key", r"AIza([\w-]{35})(?![\w-])"),
        ("google-secret", r"GOCSPX-([\w-]{28})"),
        ("google-token", r"ya29\.([\w.-]{60,})"),
        ("github-token", r"gh[pousr]_([A-Za-z0-9]{36,})"),
        ("github-token", r"github_pat_(\w{60,})"),
        ("gitlab-token", r"gl(?:pat|dt|rt|ptt|cbt|oas)-([\w-]{20,}(?:\.\w{2}\.\w{9})?)"),
        ("aws-access-key", r"A[KS]IA([A-Z0-9]{16})(?![A-Za-z0-9])"),
        ("slack-token", r"xox[abeprs]-\d{1,14}-([A-Za-z0-9-]{24,})"),
        ("slack-token", r"xapp-\d-([A-Za-z0-9-]{40,})"),
        ("slack-webhook", r"https://hooks\.slack\.com/services/T\w{8,12}/B\w{8,12}/(\w{24})"),
        ("stripe-key", r"sk_live_([A-Za-z0-9]{24,})"),
        ("stripe-key", r"rk_live_([A-Za-z0-9]{24,})"),
        ("npm-token", r"npm_([A-Za-z0-9]{36,})"),
        ("pypi-token", r"pypi-AgE([\w-]{60,})"),
        ("huggingface-token", r"hf_([A-Za-z0-9]{34,})"),
        ("sendgrid-key", r"SG\.([\w-]{22}\.[\w-]{43})"),
        ("groq-key", r"gsk_([A-Za-z0-9]{52})"),
    )
]
# Honest tests and docs are full of these, and they look exactly like live ones.
_SAMPLE_SHAPES = [
    ("stripe-test-key", _Shape(r"sk_test_[A-Za-z0-9]{24,}")),
    ("jwt", _Shape(r"eyJ(?<![A-Za-z0-9]eyJ)[\w-]{8,2048}+\.eyJ[\w-]{8,}+\.[\w-]{16,}", re.ASCII)),
]
# What is left of a token once a test runner has abbreviated it, or a line or a stream has been cut.
_ISSUERS = "|".join(dict.fromkeys(re.split(r"\((?!\?)", shape.pattern)[0] for _, shape in _TOKEN_SHAPES))
_ISSUERS_CLUES = [clue for _, shape in _TOKEN_SHAPES for clue in shape.clues]
_CUT_TOKEN = _Shape(rf"(?:{_ISSUERS})([\w-]{{8,128}}+)(?:\.\.\.[\w-]*|$)", re.ASCII | re.MULTILINE, _ISSUERS_CLUES)
_AFTER_A_CUT = _Shape(r"\.\.\.\]\n([\w+/=-]{8,})", re.ASCII, ["...]"])
_CUT_URL_PASSWORD = _Shape(r"://[^\s/:@\"']{0,128}+:([^\s/@\"'.]{8,256}+)(?:\.\.\.|$)", re.MULTILINE)
_SHORTEST_PIECE = 12
_TOKEN_BOUNDARY = re.compile(r"(?:^|[^A-Za-z0-9]|\\[nrt]|\[[\d;]*m|%[0-9A-F]{2})\Z")

_KEY_MARKER = _Shape(r"-----(BEGIN|END) [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40,}+={0,2}")
# Between the lines of a key there can be diff prefixes, quotes, escaped newlines or a logger's margin.
_KEY_BODY = re.compile(rf".{{0,200}}?({_KEY_LINE.pattern})(?:.{{0,60}}?{_KEY_LINE.pattern})*+", re.DOTALL)
_CUT_KEY_LINE = re.compile(r"(?:(?:\\[nr]|[\s\"'-]){1,16}[A-Za-z0-9+/=]{16,})?")
_LAST_KEY_LINE_ROOM = 160

_URL_PASSWORD = _Shape(r"://[^\s/:@\"']{0,128}+:([^\s/@\"']{1,256}+)@([\w.-]{0,255})")
_UNREACHABLE_HOST = re.compile(r"^[^.]*$|^127\.|example|\.(?:test|invalid|local|localhost)$")
_TEMPLATE = re.compile(r"[{<\[(]|^[$%*]|^(?:pass(?:word|wd)?|pwd?|secret|token)$", re.IGNORECASE)

_ASSIGNMENT = _Shape(
    r"(?=[sSpPtTaAcC])(?P<name>(?i:secret|token|passw(?:or)?d|(?:api|access|account|private)[_-]?key|credential"
    r"|authorization)[\w-]{0,24}+)[\\\"'\]]{0,3}+ {0,8}+(?:: ?str ?=|:=|=>|[:=]) {0,8}+[\\\"']{0,2}+"
    r"(?:(?i:bearer|basic|token) )?(?P<value>[\w+/=.~!@#%^&*-]{12,})",
    re.ASCII,
    ["secret", "token", "passw", "key", "credential", "authorization"],
)
_AWS_SECRET_NAME = re.compile(r"secret_?access_?key", re.IGNORECASE)
_AWS_SECRET_LENGTH = 40

_PLACEHOLDER = re.compile(
    r"example|sample|placeholder|dummy|fake|mock|test|your|redacted|changeme|secret|password|invalid|xxxx"
    r"|123456|abcdef|qwerty|(.)\1{6}",
    re.IGNORECASE,
)
_CHARACTER_CLASS_RUN = re.compile(r"[a-z]+|[A-Z]+|[0-9]+")
_JUDGED_LENGTH = 256
_SHORTEST_SHAPE = 10

_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:KEY|PASS|PAT|AUTH)(?:_|$)|APIKEY|TOKEN(?!IZ)|SECRET|PASSW|PASSPHRASE|CREDENTIAL"
)
_VARIABLE_ABOUT_A_SECRET = re.compile(r"_(?:FILE|PATH|DIR|SOCK|URL|URI|ENDPOINT|NAME|USER|USERNAME|TYPE|METHOD)$")
_NEXT_DIFF_LINE = re.compile(r"\r?\n[-+ ]?")


def _is_made_up(value: str) -> bool:
    value = value[:_JUDGED_LENGTH]
    steps = [ord(right) - ord(left) for left, right in pairwise(value)]
    return (
        _PLACEHOLDER.search(value) is not None
        or len(set(value)) < min(len(value) // 2, 10)
        or steps.count(1) * 2 > len(steps)
        or re.fullmatch(r"[a-z_.-]+", value) is not None
    )


def _has_high_entropy(value: str) -> bool:
    """Random text keeps switching between digits and cases. Names and words seldom do."""
    value = value[:_JUDGED_LENGTH]
    switches = len(_CHARACTER_CLASS_RUN.findall(value)) - value.count("_") - value.count(".") - value.count("-")
    return switches * 10 >= len(value) * 3 and any(map(str.isdigit, value)) and not _is_made_up(value)


def _tokens(text: str) -> Iterator[Secret]:
    for kind, shape in _TOKEN_SHAPES:
        for match in shape.finditer(text):
            stands_alone = _TOKEN_BOUNDARY.search(text[max(match.start() - 16, 0) : match.start()]) is not None
            if stands_alone or _has_high_entropy(match[1]):
                yield Secret(kind, *match.span(), certain=stands_alone and not _is_made_up(match[1]))
    for kind, shape in _SAMPLE_SHAPES:
        for match in shape.finditer(text):
            yield Secret(kind, *match.span(), certain=False)


def _cut_tokens(text: str) -> Iterator[Secret]:
    for shape, group in ((_CUT_TOKEN, 0), (_AFTER_A_CUT, 1), (_CUT_URL_PASSWORD, 1)):
        for match in shape.finditer(text):
            if not match[1].islower() and _has_high_entropy(match[1]):
                yield Secret("cut-secret", *match.span(group), certain=False)


def _common_start(first: str, second: str) -> str:
    return os.path.commonprefix([first, second])  # noqa: RUF071 (these are not paths)


def _pieces_of(value: str, text: str) -> Iterator[Secret]:
    """Each run of `text` that is a random-looking start or end of `value`."""
    if len(value) <= _SHORTEST_PIECE or "\n" in value:
        return
    for match in re.finditer(re.escape(value[:_SHORTEST_PIECE]), text):
        piece = _common_start(value, text[match.start() : match.start() + len(value)])
        if _has_high_entropy(piece[-_SHORTEST_PIECE * 2 :]):
            yield Secret("cut-secret", match.start(), match.start() + len(piece), certain=False)
    for match in re.finditer(re.escape(value[-_SHORTEST_PIECE:]), text):
        piece = _common_start(value[::-1], text[max(match.end() - len(value), 0) : match.end()][::-1])
        if _has_high_entropy(piece):
            yield Secret("cut-secret", match.end() - len(piece), match.end(), certain=False)


def _is_key_material(line: str) -> bool:
    # A key's first line is mostly a fixed header, so the test for made-up values would misjudge it.
    return len(set(line)) > 20 and not line.islower() and not line.isupper()


def _private_keys(text: str) -> Iterator[Secret]:
    """Whole blocks, and blocks that lost one end to a diff's context or to cut output."""
    markers = list(_KEY_MARKER.finditer(text))
    covered = 0
    for marker, following in pairwise([*markers, None]):
        assert marker is not None
        if marker[1] == "BEGIN":
            body = _KEY_BODY.match(text, marker.end(), following.start() if following else len(text))
            if body and _is_key_material(body[1]):
                if following and following[1] == "END" and following.start() - body.end() <= _LAST_KEY_LINE_ROOM:
                    last: re.Match[str] | None = following
                else:
                    last = _CUT_KEY_LINE.match(text, body.end())
                covered = (last or body).end()
                yield Secret("private-key", marker.start(), covered, certain=True)
        elif marker.start() >= covered:
            body = _KEY_BODY.match(text[covered : marker.start()][::-1])
            if body and _is_key_material(body[1]):
                start = marker.start() - body.end()
                # A leading plus is more likely a diff's prefix, which has to stay, than a part of the key.
                yield Secret("private-key", start + (text[start] == "+"), marker.end(), certain=True)
        covered = max(covered, marker.end())


def _url_passwords(text: str) -> Iterator[Secret]:
    for match in _URL_PASSWORD.finditer(text):
        password, host = match.groups()
        if not _TEMPLATE.search(password):
            random = len(password) >= 12 and _has_high_entropy(re.sub(r"%[0-9A-Fa-f]{2}", "_", password))
            yield Secret("url-password", *match.span(1), certain=random and not _UNREACHABLE_HOST.search(host))


def _assigned_values(text: str) -> Iterator[Secret]:
    for match in _ASSIGNMENT.finditer(text):
        value = match["value"]
        if _AWS_SECRET_NAME.fullmatch(match["name"]) and len(value) == _AWS_SECRET_LENGTH:
            yield Secret("aws-secret-key", *match.span("value"), certain=_has_high_entropy(value))
        elif _has_high_entropy(value):
            yield Secret("assigned-secret", *match.span("value"), certain=False)


def _merged(secrets: Iterable[Secret]) -> list[Secret]:
    """In order and without overlaps. Where two overlap, the certain one gives its name."""
    merged: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].end:
            earlier = merged.pop()
            named = secret if secret.certain and not earlier.certain else earlier
            secret = named._replace(start=earlier.start, end=max(earlier.end, secret.end))
        merged.append(secret)
    return merged


def find_secrets(text: str) -> list[Secret]:
    """Everything in `text` that has the shape of a credential, in order and without overlaps."""
    if len(text) < _SHORTEST_SHAPE:
        return []
    finders = (_tokens, _private_keys, _url_passwords, _assigned_values, _cut_tokens)
    return _merged(secret for finder in finders for secret in finder(text))


def holds_a_secret(name: str, value: str) -> bool:
    if not _SECRET_VARIABLE.search(name) or _VARIABLE_ABOUT_A_SECRET.search(name) or name.startswith("GIT_CONFIG_"):
        return False
    if re.fullmatch(r"~?(?:/[\w.@ -]+)+/?", value) and not _has_high_entropy(value):
        return False
    # A short or wordy value, such as "postgres" or "test-api-key", also occurs in honest code.
    if len(value) < 20:
        return len(value) >= 8 and not value.isalpha() and not value.isdigit() and not _is_made_up(value)
    return True


class Redactor:
    """Replaces what looks like a credential, and values known to be one."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known: list[str] = []
        for value in known:
            self.add(value)

    @classmethod
    def from_environment(cls) -> Self:
        redactor = cls(value for name, value in os.environ.items() if holds_a_secret(name.upper(), value.strip()))
        # An unreadable key is reported when it is loaded.
        with suppress(OSError):
            redactor.add(signing_key_file().read_text("ascii", "replace"))
        return redactor

    def add(self, value: str) -> None:
        value = value.strip()
        # The lines of a key can be printed one at a time.
        lines = _KEY_LINE.findall(value) if "\n" in value else []
        self._known.extend(part for part in (value, *lines) if part and part not in self._known)

    def find(self, text: str) -> list[Secret]:
        found = find_secrets(text)
        for value in self._known:
            start = text.find(value)
            while start >= 0:
                found.append(Secret("known-secret", start, start + len(value), certain=True))
                start = text.find(value, start + len(value))
            found += _pieces_of(value, text)
        return _merged(found) if found else found

    def scrub(self, text: str) -> str:
        """Line breaks and diff prefixes stay, so that line numbers and hunks still hold."""
        pieces, position = [], 0
        for secret in self.find(text):
            marker = f"{MARKER}{secret.kind}]"
            breaks = _NEXT_DIFF_LINE.findall(text, secret.start, secret.end)
            pieces += [text[position : secret.start], marker, *(line_break + marker for line_break in breaks)]
            position = secret.end
        return "".join([*pieces, text[position:]])

    def scrub_bytes(self, data: bytes) -> bytes:
        return self.scrub(data.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")
