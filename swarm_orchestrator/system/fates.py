"""Whether a change reached a repository's main line and stayed there, however it was merged."""

import re
from collections import defaultdict
from typing import NamedTuple

from swarm_orchestrator.system.git import Git, GitError

MAIN_LINES: tuple[str, ...] = ("refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master")
MAIN_LINES += ("refs/heads/main", "refs/heads/master")
REVERTS = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
TRAILER = re.compile(r"^\s*Swarm-Run: (\S+)", re.MULTILINE)
CHANGED_LINE = re.compile(rb"^(?:(-)-- a/|(\+)\+\+ b/|(-)(?!-- /dev/null)|(\+)(?!\+\+ /dev/null))(.*)", re.MULTILINE)
# Whatever the user's settings say, and without running any program of theirs.
PLAIN_DIFF: tuple[str, ...] = ("-p", "-U0", "--no-renames", "--no-color", "--no-ext-diff", "--no-textconv")
PLAIN_DIFF += ("--diff-algorithm=myers", "--src-prefix=a/", "--dst-prefix=b/", "--no-relative")


class Edit(NamedTuple):
    """The files and lines that a diff takes away and adds, wherever they lie. A squash or a rebase keeps it."""

    removed: int
    added: int

    @classmethod
    def of(cls, diff: bytes) -> "Edit | None":
        lines: tuple[list[bytes], list[bytes]] = ([], [])
        for old_file, _, old_line, _, text in CHANGED_LINE.findall(diff):
            lines[not (old_file or old_line)].append(text)
        return cls(*(hash(tuple(sorted(each))) for each in lines)) if any(lines) else None


class Commit(NamedTuple):
    place: int
    id: str
    at: float
    edit: Edit | None
    reverts: list[str]


class Fate(NamedTuple):
    is_merged: bool
    """Otherwise it was merged, and then reverted."""
    commit: str
    at: float


class MainLine:
    """The default branch here and at `origin`, from `since` on."""

    def __init__(self, git: Git, since: float) -> None:
        self._git = git
        self._by_mark: defaultdict[object, list[Commit]] = defaultdict(list)
        listed = git.text("for-each-ref", "--format=%(refname) %(symref)", *MAIN_LINES).split()
        local = [name.replace("refs/remotes/origin/", "refs/heads/") for name in listed]
        self.branches = set(git.text("for-each-ref", "--format=%(refname)", "refs/heads").split())
        tips = [*listed, *self.branches.intersection(local)] or ["HEAD"]
        form = ("--format=%x00%x00%x00%H %ct %P%x00%B%x00", "--no-show-signature", "--diff-merges=first-parent")
        log = git.run("log", "--topo-order", "--reverse", f"--since=@{since:.0f}", *form, *PLAIN_DIFF, *tips, "--")
        for place, entry in enumerate(re.split(rb"\0\0\0(?=[0-9a-f]{40})", log)[1:]):
            head, message, diff = entry.split(b"\0", 2)
            (id, at, *parents), words = head.decode().split(), message.decode(errors="replace")
            commit = Commit(place, id, float(at), Edit.of(diff), REVERTS.findall(words))
            marks = [id, *parents[1:], *TRAILER.findall(words), commit.edit, *["reverts"] * bool(commit.reverts)]
            for mark in filter(None, marks):
                self._by_mark[mark].append(commit)

    def fate(self, tip: str, base: str, run: str | None, since: float, patch: bytes = b"") -> Fate | None:
        """Of the commits from `base` to `tip`, made at `since` or later. `patch` stands in if git has dropped them."""
        edit = Edit.of(self._diff(base, tip) or patch)
        if not any(mark in self._by_mark for mark in (tip, run, edit)):
            # After a rebase, the last commit stands for them all.
            edit = Edit.of(self._diff(f"{tip}^", tip))
        undoing = Edit(edit.added, edit.removed) if edit else None
        brings = {each.id for mark in (tip, run, edit) for each in self._by_mark.get(mark, ())}
        marks = (tip, run, edit, undoing, "reverts")
        near = {each.place: each for mark in marks for each in self._by_mark.get(mark, ()) if each.at >= int(since)}
        fate, undone_by = None, set[str]()
        for _, commit in sorted(near.items()):
            if commit.id in brings or undone_by.intersection(commit.reverts):
                brings.add(commit.id)
                fate = Fate(True, commit.id, commit.at)
            elif fate and (brings.intersection(commit.reverts) or (undoing and commit.edit == undoing)):
                undone_by.add(commit.id)
                fate = Fate(False, commit.id, commit.at)
        return fate

    def _diff(self, base: str, tip: str) -> bytes:
        try:
            return self._git.run("diff-tree", "-r", *PLAIN_DIFF, "--end-of-options", base, tip)
        except GitError:
            return b""
