"""A project's files as a value, and its way to and from the disk."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

Tree = Mapping[str, bytes]
Edits = Mapping[str, str | None]
"""New text by path; None deletes the file."""

_TEST_PATH = re.compile(r"(^|/)(tests?/|testing/|test_[^/]*\.py$|tests?\.py$|conftest\.py$)")
_GIT_ENVIRONMENT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


class CorpusError(Exception):
    """A project could not be prepared or judged."""


def is_test(path: str) -> bool:
    return bool(_TEST_PATH.search(path))


def text(tree: Tree, path: str) -> str:
    return tree.get(path, b"").decode(errors="surrogateescape")


def edited(tree: Tree, edits: Edits) -> Tree:
    kept = {path: content for path, content in tree.items() if path not in edits}
    return kept | {path: new.encode(errors="surrogateescape") for path, new in edits.items() if new is not None}


def changed(before: Tree, after: Tree) -> list[str]:
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def write(root: Path, tree: Tree, over: Tree) -> None:
    """Turn a directory that holds `over` into one that holds `tree`."""
    for name in changed(over, tree):
        path = root / name
        if name in tree:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(tree[name])
        else:
            path.unlink(missing_ok=True)


def call(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> bytes:
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, timeout=600)
    if done.returncode:
        raise CorpusError(f"`{' '.join(map(str, command))}` failed: {done.stderr.decode(errors='replace')[-600:]}")
    return done.stdout


def git(root: Path, *arguments: str | Path) -> bytes:
    identity = ("-c", "user.name=Corpus", "-c", "user.email=corpus@localhost")
    return call("git", *identity, *arguments, cwd=root, env=_GIT_ENVIRONMENT)


def create_repository(root: Path, tree: Tree) -> None:
    shutil.rmtree(root, ignore_errors=True)
    root.mkdir(parents=True)
    write(root, tree, {})
    git(root, "init", "--quiet", "--initial-branch=main")
    git(root, "add", "--all", "--force")
    # With many files, git would go on packing them in the background.
    git(root, "-c", "gc.autoDetach=false", "commit", "--quiet", "-m", "Import the release")


def diff(repository: Path, base: Tree, head: Tree) -> bytes:
    """The patch from `base`, which the repository has checked out, to `head`."""
    write(repository, head, base)
    git(repository, "add", "--all", "--force")
    patch = git(repository, "diff", "--cached", "--binary")
    git(repository, "reset", "--quiet", "--hard")
    return patch
