"""Edits JSON as text, so that layout and comments stay, and removing an entry undoes adding it."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from swarm_orchestrator.workers.agents.gemini import json_with_comments

TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|[][{},:]|[^][{},:\s"/]+)', re.DOTALL)
Trail = Sequence[str | int]


class _Node(NamedTuple):
    start: int
    """Of its key, if it has one."""
    opening: int
    end: int
    children: dict[str | int, "_Node"]


def value_at(text: str, trail: Trail) -> Any:
    """None if there is none. Raises `ValueError` for text that is not JSON."""
    value = json_with_comments(text)
    for step in trail:
        if not isinstance(value, dict if isinstance(step, str) else list):
            raise ValueError(f"`{step}` has no place in {json.dumps(value)[:40]}")
        value = value.get(step) if isinstance(value, dict) else value[int(step)]
        if value is None:
            break
    return value


def with_entry(text: str, trail: Sequence[str], key: str | None, value: Any) -> str:
    """Adds `value` at the end of the object at `trail`, or with no key, of the list. Makes what is missing."""
    container = value_at(text, trail)
    if container is None:
        text = without(text, trail, prunes=False) if trail[-1] in (value_at(text, trail[:-1]) or {}) else text
        return with_entry(text, trail[:-1], trail[-1], [value] if key is None else {key: value})
    if not isinstance(container, list if key is None else dict):
        raise ValueError(f"`{'.'.join(trail)}` is not {'a list' if key is None else 'an object'}")
    node, newline = _node_at(text, trail), "\r\n" if "\r\n" in text else "\n"
    step = match[1] if (match := re.search(r'\n([ \t]+)"', text)) else "  "
    entry = (f"{json.dumps(key)}: " if key else "") + json.dumps(value, indent=step)
    entry = f"\n{entry}".replace("\n", newline + step * (len(trail) + 1))
    if node.children:
        at, entry = max(each.end for each in node.children.values()), f",{entry}"
    else:
        at, entry = node.opening + 1, entry + newline + step * len(trail)
    return text[:at] + entry + text[at:]


def without(text: str, trail: Trail, prunes: bool = True) -> str:
    """With `prunes`, also without each container that this leaves empty."""
    parent = _node_at(text, trail[:-1])
    node, siblings = parent.children[trail[-1]], sorted(parent.children.values())
    if len(siblings) == 1 and len(trail) > 1 and prunes:
        return without(text, trail[:-1])
    number = siblings.index(node)
    before, after = text[: node.start].rstrip(" \t"), text[node.end :]
    ends_a_comment = "//" in text[siblings[number - 1].end if number else parent.opening : node.start]
    before = before if ends_a_comment else before.rstrip()
    if len(siblings) == 1:
        return before + re.sub(r"^\r?\n[ \t]*", "", after)
    gap = (siblings[number - 1].end, node.start) if number else (node.end, siblings[1].start)
    comma = next(token.start() for token in TOKEN.finditer(text, *gap) if token[1] == ",")
    if number:
        return before[:comma] + before[comma + 1 :] + after
    return before + text[node.end : comma] + text[comma + 1 :]


def _node_at(text: str, trail: Trail) -> _Node:
    tokens = (token for token in TOKEN.finditer(text) if token[1] and token[1] not in ",:")

    def read(first: re.Match[str], start: int) -> _Node:
        children: dict[str | int, _Node] = {}
        last = first
        while first[1] in "[{" and (last := next(tokens))[1] not in "]}":
            key = json.loads(last[1]) if first[1] == "{" else len(children)
            children[key] = read(next(tokens) if first[1] == "{" else last, last.start())
        return _Node(start, first.start(), last.end(), children)

    node = read(next(tokens), 0)
    for step in trail:
        node = node.children[step]
    return node
