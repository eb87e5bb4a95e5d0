"""Apply a patch to a tree: each section is written again as git would have written it, and git applies that."""

import re
from collections.abc import Iterator, Mapping, Sequence

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.system.change_size import check_depth
from swarm_orchestrator.system.clone import Entry, PrivateClone
from swarm_orchestrator.system.git import GitError, NoRoom
from swarm_orchestrator.system.patches import names
from swarm_orchestrator.system.patches.fitting import OTHER_BASE, fit
from swarm_orchestrator.system.patches.names import Target, quoted
from swarm_orchestrator.system.patches.reading import Hunk, Patch, Section

Batch = list[tuple[Section, Target]]


def apply_patch(clone: PrivateClone, tree: str, patch: Patch) -> str:
    prefixes = names.known_prefixes([section for step in patch.steps for section in step], clone.listing(tree))
    for step in patch.steps:
        done = 0
        while done < len(step):
            batch = list(_independent(step[done:], clone.listing(tree), prefixes))
            tree, done = _apply(clone, tree, batch, patch.saved_with_crlf), done + len(batch)
    return tree


def _independent(
    sections: Sequence[Section], listing: Mapping[str, Entry], prefixes: Sequence[str]
) -> Iterator[tuple[Section, Target]]:
    """The leading sections, up to one that builds on what an earlier one writes."""
    written: set[str | None] = set()
    known = set(listing)
    for section in sections:
        target = names.target(section, known, prefixes)
        check_depth([target.path])
        # A copy is of the file as it was before the commit, whatever else the commit does to that file.
        touched = {target.new, None if section.header(b"copy from") else target.old} - {None}
        if not touched.isdisjoint(written):
            return
        written |= touched
        known.add(target.path)
        yield section, target


def _apply(clone: PrivateClone, tree: str, batch: Batch, saved_with_crlf: bool) -> str:
    listing = clone.listing(tree)
    contents = clone.read(tree, [target.old for section, target in batch if target.old and section.hunks])
    parts, has_context = [], False
    for section, target in batch:
        if target.old and target.old not in listing:
            raise UsageError(f"The patch does not apply: there is no file {target.old}. {OTHER_BASE}")
        if not target.old and target.new in listing:
            raise UsageError(f"The patch does not apply: it adds {target.new}, which exists already. {OTHER_BASE}")
        hunks = list(section.hunks)
        if hunks and (not target.old or target.old in contents):
            index = re.match(rb"[0-9a-f]+\.\.([0-9a-f]+)", section.header(b"index") or b"")
            result_id = index[1].decode() if index and saved_with_crlf else None
            hunks = fit(target.path, contents.get(target.old or "", b""), hunks, result_id, clone.origin.object_format)
        has_context |= any(hunk.side(b" ") for hunk in hunks)
        parts.append(_written(section, target, hunks, listing))
    try:
        return clone.apply(tree, b"".join(parts), *(() if has_context else ("--unidiff-zero",)))
    except NoRoom:
        raise
    except GitError as error:
        raise UsageError(_complaint(error.stderr, batch)) from None


def _written(section: Section, target: Target, hunks: list[Hunk], listing: Mapping[str, Entry]) -> bytes:
    old, new = quoted(f"a/{target.old or target.new}"), quoted(f"b/{target.path}")
    lines = [b"diff --git %s %s\n" % (old, new)]
    if not target.old and not section.header(b"new file mode"):
        lines.append(b"new file mode 100644\n")
    if target.old and not target.new and not section.header(b"deleted file mode"):
        lines.append(f"deleted file mode {listing[target.old].mode}\n".encode())
    lines += section.headers
    if hunks:
        lines.append(b"--- %s\n+++ %s\n" % (old if target.old else b"/dev/null", new if target.new else b"/dev/null"))
    return b"".join([*lines, *map(bytes, hunks), section.binary + b"\n" * bool(section.binary)])


def _complaint(stderr: str, batch: Batch) -> str:
    for section, target in batch:
        for number, hunk in enumerate(section.hunks, 1):
            if f"patch failed: {target.old}:{hunk.old_start}\n" in stderr:
                place = f"{target.path}, hunk {number} ({hunk.heading})"
                return f"The patch does not apply to {place}: the lines around it differ. {OTHER_BASE}"
    causes = [
        line.removeprefix("error: ").rstrip(".") for line in stderr.splitlines() if not line.startswith("warning")
    ]
    return f"The patch does not apply: {'; '.join(causes[:2])}."
