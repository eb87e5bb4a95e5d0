"""What a tree only points at: submodules and Git LFS files. Both are filled from the user's disk, never downloaded."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from swarm_orchestrator.system.git import Git

LFS_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\n")
LFS_POINTER_BYTES = 1024
LFS_STORE = "lfs/objects"


def has_submodule(directory: Path, commit: str) -> bool:
    return (directory / ".git").exists() and Git(directory).optional("cat-file", "-e", commit) is not None


def submodules_in(git: Git, commit: str) -> dict[str, str]:
    rows = (record.split("\t", 1) for record in git.records("ls-tree", "-r", "-z", commit))
    return {name: about.split()[2] for about, name in rows if about.split()[1] == "commit"}


def large_file(git_directory: Path, pointer: bytes) -> Path | None:
    found = LFS_POINTER.match(pointer)
    id = found[1].decode() if found else ""
    content = git_directory / LFS_STORE / id[:2] / id[2:4] / id
    return content if found and content.is_file() else None


def fill_submodules(origin: Path, checkout: Path, commits: Mapping[str, str]) -> None:
    for path, commit in commits.items():
        theirs = Git(origin / path)
        if not has_submodule(origin / path, commit):
            continue
        with tempfile.TemporaryDirectory(prefix="swarm-") as scratch:
            git = theirs.using(GIT_INDEX_FILE=Path(scratch, "index"))
            git.run("read-tree", commit)
            git.run("checkout-index", "--all", f"--prefix={checkout / path}/")
        fill_submodules(origin / path, checkout / path, submodules_in(theirs, commit))


def fill_large_files(origin_git_directory: Path, checkout: Git) -> None:
    if not (origin_git_directory / LFS_STORE).is_dir():
        return
    filled = []
    for path in checkout.records("ls-files", "-z", ":(attr:filter=lfs)"):
        file = checkout.directory / path
        if file.is_symlink() or not file.is_file() or file.stat().st_size > LFS_POINTER_BYTES:
            continue
        if content := large_file(origin_git_directory, file.read_bytes()):
            shutil.copyfile(content, file)
            filled.append(f"{path}\0")
    # The tree keeps its pointers, so the content must not look like an edit.
    checkout.run("update-index", "--skip-worktree", "-z", "--stdin", stdin=os.fsencode("".join(filled)))
