"""Reads what is asked for out of Markdown and email."""

import re
import textwrap
from collections.abc import Mapping
from html.parser import HTMLParser
from typing import Any, NamedTuple

from swarm_orchestrator.connectors.forge import COMMENT, legible

ITEM = re.compile(r"( *)(?:[-*+]|\d+[.)]) +\[([ xX])\] +(\S.*)")
FENCE = re.compile(r" *(```|~~~)")
HEADING = re.compile(r"#+ +(\S.*)")
CODE_OR_COMMENT = re.compile(rf"(^ *```.*?^ *```|`[^`\n]+`)|{COMMENT.pattern}", re.DOTALL | re.MULTILINE)
FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n", re.DOTALL)
UNSHOWN_TAGS, LINE_TAGS = ("script", "style", "title"), ("br", "p", "div", "li", "tr", "h1", "h2", "h3", "pre")


class Draft(NamedTuple):
    title: str
    body: str
    fields: Mapping[str, Any] = {}


def without_comments(markdown: str) -> str:
    """In code, `<!--` starts none."""
    return legible(CODE_OR_COMMENT.sub(lambda found: found[1] or "", markdown))


def page(text: str) -> Draft:
    """The first line is the title."""
    title, _, body = FRONT_MATTER.sub("", text).strip().partition("\n")
    return Draft(title.lstrip("#").strip(), re.sub(r"\A[=-]+$", "", body, flags=re.MULTILINE).strip())


def checklist(text: str) -> list[Draft] | None:
    """The unticked items, each with what is indented under it. None if there is no checklist."""
    items: list[tuple[str, bool, list[str]]] = []
    first_headings: dict[str, str] = {}
    indent, is_code, heading = None, False, ""
    for line in text.replace("\N{NO-BREAK SPACE}", " ").expandtabs(4).splitlines():
        is_code ^= bool(FENCE.match(line))
        if indent is not None and (not line.strip() or line.startswith(f"{indent} ")):
            items[-1][2].append(line)
        elif not is_code and (item := ITEM.match(line)):
            indent, title = item[1], item[3].strip()
            # The same words under another heading are another task.
            is_repeated = first_headings.setdefault(title, heading) != heading
            items.append((f"{heading}: {title}" if is_repeated else title, item[2] == " ", []))
        else:
            indent = None
            heading = found[1].strip() if not is_code and (found := HEADING.match(line)) else heading
    unticked = [Draft(title, textwrap.dedent("\n".join(body)).strip()) for title, is_open, body in items if is_open]
    return unticked if items else None


def email(data: bytes) -> Draft:
    """The subject is the title. Attachments are named, and not read."""
    from email import message_from_bytes, policy

    message = message_from_bytes(data, policy=policy.default)
    text = ""
    if part := message.get_body(("plain", "html")):
        try:
            text = part.get_content()
        except LookupError:
            text = bytes(part.get_payload(decode=True)).decode(errors="replace")
        text = _shown(text) if part.get_content_subtype() == "html" else text
    subject = legible(str(message["subject"] or ""))
    draft = Draft(subject, legible(text)) if subject else page(legible(text))
    attached = ", ".join(filter(None, (each.get_filename() for each in message.iter_attachments())))
    notes = [f"From: {message['from']}"] * bool(message["from"]) + [f"Attachments, not read: {attached}"] * bool(
        attached
    )
    return draft._replace(body="\n\n".join(filter(None, [draft.body, *notes])))


def _shown(html: str) -> str:
    pieces: list[str] = []

    class Reader(HTMLParser):
        is_shown = True

        def handle_starttag(self, tag: str, attrs: object) -> None:
            self.is_shown = tag not in UNSHOWN_TAGS
            pieces.append("\n" * (tag in LINE_TAGS))

        def handle_endtag(self, tag: str) -> None:
            self.is_shown = True

        def handle_data(self, data: str) -> None:
            pieces.append(data * self.is_shown)

    reader = Reader()
    reader.feed(html)
    reader.close()
    return re.sub(r"\n\s*\n", "\n\n", "".join(pieces))
