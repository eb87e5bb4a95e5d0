"""Take a patch apart into files and hunks. What lies around them (prose, fences, signatures) is passed over."""

import codecs
import email
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from swarm_orchestrator.base.documents import UTF16_MARKS
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.system.change_size import check_sizes
from swarm_orchestrator.system.patches.binary import resulting_size

MAX_PATCH_BYTES, MAX_PATCH_LINES = 50_000_000, 2_000_000
MAX_TRIMMED_LINES = 3
COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
# A file's own escape codes come after a line's sign.
COLOURED_LINE = re.compile(rb"^\x1b\[[0-9;]*m", re.MULTILINE)
FIRST_HEADER = re.compile(rb"^(diff --git |@@ -\d)[^\n]*\n", re.MULTILINE)
MAIL_START = re.compile(rb"^(?=From \S++ ++\w{3} \w{3} [ \d]\d [\d:]++ .*\d{4}$)", re.MULTILINE)
MAIL_HEADERS = re.compile(rb"(From .*\n)?([\w-]+:.*\n([ \t].*\n)*+)++\n")
DIFFSTAT = re.compile(rb"^ \d+ files? changed.*\n( (?!\d+ files? changed).*\n)*+\n(?=diff --git )", re.MULTILINE)
HUNK_START = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
GIT_HEADERS = (
    *(b"old mode ", b"new mode ", b"deleted file mode ", b"new file mode ", b"index "),
    *(b"copy from ", b"copy to ", b"rename from ", b"rename to ", b"similarity index ", b"dissimilarity index "),
)
BINARY_LINE = re.compile(rb"(literal|delta) \d+\n|[A-Za-z](?:[!-_a-~`]{5})+\n|\n")
NO_NEWLINE = b"\\ No newline at end of file\n"


@dataclass(frozen=True)
class Hunk:
    old_start: int
    new_start: int
    lines: tuple[bytes, ...]
    """Each with its sign, and with the ending that it has in the file, if any."""

    def side(self, signs: bytes) -> list[bytes]:
        return [line[1:] for line in self.lines if line[0] in signs]

    @property
    def heading(self) -> str:
        return f"@@ -{self.old_start},{len(self.side(b' -'))} +{self.new_start},{len(self.side(b' +'))} @@"

    def __bytes__(self) -> bytes:
        lines = (line if line.endswith(b"\n") else line + b"\n" + NO_NEWLINE for line in self.lines)
        return f"{self.heading}\n".encode() + b"".join(lines)


@dataclass(frozen=True)
class Section:
    """What a patch says about one file."""

    git_names: bytes | None
    """What follows `diff --git`."""
    headers: tuple[bytes, ...]
    labels: tuple[bytes, bytes] | None
    """What follows `---` and `+++`."""
    hunks: tuple[Hunk, ...]
    binary: bytes = b""

    def header(self, *names: bytes) -> bytes | None:
        return next(
            (line[len(name) + 1 : -1] for line in self.headers for name in names if line.startswith(name)), None
        )


@dataclass(frozen=True)
class Patch:
    steps: tuple[tuple[Section, ...], ...]
    """One for each commit of a series."""
    saved_with_crlf: bool


def read_patch(data: bytes) -> Patch:
    if len(data) > MAX_PATCH_BYTES:
        raise UsageError(f"The patch is larger than the limit of {MAX_PATCH_BYTES // 1_000_000} MB. Use --head REF.")
    text = _as_bytes_of_files(data)
    if text.count(b"\n") > MAX_PATCH_LINES:
        raise UsageError(f"The patch is longer than the limit of {MAX_PATCH_LINES:,} lines. Use --head REF.")
    if not text.strip():
        raise UsageError("The patch is empty. `git diff` leaves out staged and new files; `swarm gates` sees them.")
    if b"\r" in text and b"\n" not in text:
        raise UsageError("The patch's lines end in a lone CR. Save it with LF or CRLF.")
    if COLOURED_LINE.search(text):
        text = COLOUR.sub(b"", text)
    first_header = FIRST_HEADER.search(text)
    saved_with_crlf = first_header is not None and first_header[0].endswith(b"\r\n")
    text += b"" if text.endswith(b"\n") else b"\n"
    if saved_with_crlf:
        text = text.replace(b"\r\n", b"\n")
    steps = tuple(step for mail in MAIL_START.split(text) if (step := tuple(_Reader(_diff_of(mail)).sections())))
    if not steps:
        raise UsageError("This is not a patch: it has no unified diff. Make one with `git diff` or `diff -u`.")
    sizes = Counter[str]()
    for section in (section for step in steps for section in step if section.binary):
        name = _shown(section.git_names or b"").rpartition(" b/")[2]
        try:
            sizes[name] += resulting_size(section.binary)
        except ValueError:
            raise UsageError(f"The patch is damaged: the binary data of {name} cannot be read.") from None
    check_sizes(sizes)
    return Patch(steps, saved_with_crlf)


def _as_bytes_of_files(data: bytes) -> bytes:
    """PowerShell's `>` writes UTF-16. Otherwise a patch is bytes, in as many encodings as its files have."""
    if not data.startswith(UTF16_MARKS):
        return data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode("utf-16").encode()
    except UnicodeError:
        raise UsageError("The patch starts as UTF-16 but is damaged. Write it with `git diff --output=FILE`.") from None


def _diff_of(mail: bytes) -> bytes:
    """A commit message may quote a diff, so a mail's own starts after its summary of changed files."""
    headers = MAIL_HEADERS.match(mail)
    if not headers or not re.search(rb"^Subject:", headers[0], re.MULTILINE):
        return mail
    if re.search(rb"^Content-Transfer-Encoding: *(quoted-printable|base64)", mail, re.MULTILINE | re.IGNORECASE):
        try:
            parts = [part.get_payload(decode=True) for part in email.message_from_bytes(mail).walk()]
        except RecursionError:
            raise UsageError("The parts of this mail nest too deeply. Save the patch by itself.") from None
        mail = b"\n".join(part for part in parts if isinstance(part, bytes))
    summary = DIFFSTAT.search(mail)
    return mail[summary.end() :] if summary else mail


class _Reader:
    def __init__(self, text: bytes) -> None:
        self._lines = [line + b"\n" for line in text.removesuffix(b"\n").split(b"\n")]
        self._at = 0

    def _peek(self, ahead: int = 0) -> bytes:
        return self._lines[self._at + ahead] if self._at + ahead < len(self._lines) else b""

    def _take(self) -> bytes:
        self._at += 1
        return self._peek(-1)

    def _at_labels(self) -> bool:
        return self._peek().startswith(b"--- ") and self._peek(1).startswith(b"+++ ") and self._peek(2)[:2] == b"@@"

    def sections(self) -> Iterator[Section]:
        while line := self._peek():
            if line.startswith(b"diff --git ") or self._at_labels():
                yield self._section()
            elif line.startswith(b"Binary files ") and line.endswith(b" differ\n"):
                raise UsageError(f"The patch says '{_shown(line)}' without the content. Use `git diff --binary`.")
            elif HUNK_START.match(line):
                raise UsageError(f"The patch is damaged: the hunk '{_shown(line)}' does not follow a file's header.")
            else:
                self._at += 1

    def _section(self) -> Section:
        git_names = self._take()[len(b"diff --git ") : -1] if self._peek().startswith(b"diff") else None
        headers, hunks, binary = [], list[Hunk](), []
        while self._peek().startswith(GIT_HEADERS):
            headers.append(self._take())
        labels = (self._take()[4:-1], self._take()[4:-1]) if self._at_labels() else None
        named = [label.partition(b"\t")[0] for label in labels or () if label != b"/dev/null"]
        name = _shown(named[-1].removeprefix(b"b/") if named else git_names or b"")
        while labels and self._peek().startswith(b"@@"):
            hunks.append(self._hunk(f"hunk {len(hunks) + 1} of {name}"))
        if self._peek() == b"GIT binary patch\n":
            binary.append(self._take())
            while BINARY_LINE.fullmatch(self._peek()):
                binary.append(self._take())
        section = Section(git_names, tuple(headers), labels, tuple(hunks), b"".join(binary))
        says_all = section.header(b"old mode", b"new file mode", b"deleted file mode", b"rename to", b"copy to")
        if self._peek().startswith(b"--- ") and not hunks:
            says_all = None
        if not (hunks or binary or says_all or self._peek().startswith(b"Binary files ")):
            raise UsageError(f"The patch is damaged: no change follows the header of {name}. Make it again.")
        return section

    def _hunk(self, name: str) -> Hunk:
        damaged = UsageError(f"The patch is damaged: {name} does not have the lines that its @@ line counts.")
        start = HUNK_START.match(self._take())
        if not start:
            raise UsageError(f"The patch is damaged: {name} does not start with `@@ -LINE,COUNT +LINE,COUNT @@`.")
        old_start, old_left, new_start, new_left = (int(number or 1) for number in start.groups())
        lines: list[bytes] = []
        while old_left or new_left:
            line = self._take()
            # Editors strip the space that marks an empty line of context, and such lines at the very end.
            if line in (b"\n", b"\r\n") or (not line and old_left == new_left <= MAX_TRIMMED_LINES):
                line = b" " + (line or b"\n")
            old_left, new_left = old_left - line.startswith((b" ", b"-")), new_left - line.startswith((b" ", b"+"))
            if not line.startswith((b" ", b"-", b"+")) or min(old_left, new_left) < 0:
                raise damaged
            if self._peek().startswith(b"\\ "):
                self._at += 1
                line = line[:-1]
            lines.append(line)
        if self._has_uncounted_changes():
            raise damaged
        return Hunk(old_start, new_start, tuple(lines))

    def _has_uncounted_changes(self) -> bool:
        """Git would drop them without a word, and we would judge a change that nobody wrote."""
        ahead = 0
        while self._peek(ahead).startswith(b" "):
            ahead += 1
        line = self._peek(ahead)
        return line.startswith((b"+", b"-")) and not line.startswith((b"--- ", b"-- \n", b"--\n", b"------"))


def _shown(text: bytes) -> str:
    return text.decode(errors="replace").strip()[:200]
