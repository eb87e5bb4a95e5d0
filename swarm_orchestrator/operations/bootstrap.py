"""Makes a task's new worktree ready to work in, from what the main checkout already has."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.errors import SwarmError
from swarm_orchestrator.base.redaction import Redactor
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.gates.python.environment import included
from swarm_orchestrator.gates.python.environment.lending import lend_environment
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.git import Git
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.repository import Repository


def bootstrap(main: Repository, worktree: Path, base: str, settings: Settings) -> list[str]:
    """Returns what was done and what went wrong, a sentence each. A step that fails leaves the worktree usable."""
    notes: list[str] = []
    readable = [main.common_directory]
    for step in (
        _fill_submodules(main, worktree),
        _lend_python(main, worktree, readable),
        _lend_from_clone(main, worktree, base, readable),
        _set_up(worktree, settings, readable),
    ):
        try:
            notes.extend(step)
        except (SwarmError, OSError) as error:
            notes.append(f"Not ready: {error}")
    return notes


def _fill_submodules(main: Repository, worktree: Path) -> Iterator[str]:
    """From the main checkout's copies, so that nothing is downloaded."""
    if not (worktree / ".gitmodules").exists():
        return
    git = Git(worktree)
    listed = git.optional("config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$") or ""
    for key, _, place in (entry.partition("\n") for entry in listed.split("\0")[:-1]):
        if (main.root / place / ".git").exists():
            source = f"{key.removesuffix('.path')}.url={main.root / place}"
            git.run("-c", "protocol.file.allow=always", "-c", source, "submodule", "update", "--init", "--", place)
            yield f"Filled the submodule {place}."


def _lend_python(main: Repository, worktree: Path, readable: list[Path]) -> Iterator[str]:
    if environment := lend_environment(main.root, worktree):
        readable += environment.prefixes
        yield "Its .venv has the main checkout's packages, and imports the worktree's code."


def _lend_from_clone(main: Repository, worktree: Path, base: str, readable: list[Path]) -> Iterator[str]:
    manifests = Git(worktree).records("ls-files", "-z", "--", "package.json", "*/package.json")
    has_modules = any((main.root / each).with_name("node_modules").is_dir() for each in manifests)
    if not has_modules and not (worktree / included.FILE).exists():
        return
    with tempfile.TemporaryDirectory(prefix="swarm-") as scratch:
        clone = PrivateClone(Path(scratch), main, base, history=1)
        tree = clone.tree_of(clone.base)
        yield from _copy_included(worktree, included.included_files(clone, tree, Redactor()))
        if has_modules:
            from swarm_orchestrator.gates.javascript.linking import link_dependencies
            from swarm_orchestrator.gates.javascript.packages import Packages

            packages = Packages(clone, tree)
            for root in {packages.root_of(os.path.dirname(each)) for each in manifests}:  # noqa: PTH120
                readable += link_dependencies(worktree, packages, root, main.root)
            yield "Its node_modules links to the main checkout's packages."


def _copy_included(worktree: Path, files: dict[str, bytes]) -> Iterator[str]:
    copied = []
    for place, data in files.items():
        path = worktree / place
        if os.path.lexists(path) or not path.resolve().is_relative_to(worktree):
            continue
        if Git(worktree).optional("check-ignore", "--", place) is None:
            yield f"Left out {place}: git does not ignore it, so it would end up in a commit."
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        path.write_bytes(data)
        copied.append(place)
    if copied:
        yield f"Copied {', '.join(copied)}."


def _set_up(worktree: Path, settings: Settings, readable: list[Path]) -> Iterator[str]:
    if not settings.setup:
        return
    from swarm_orchestrator.gates.furnishing import set_up
    from swarm_orchestrator.system.sandbox import Access, open_sandbox
    from swarm_orchestrator.system.sandbox.configured import allowances_of

    cancellation = Cancellation()
    sandbox = open_sandbox(settings.isolation, allowances_of(settings), cancellation)
    programs = (worktree / ".venv" / "bin", worktree / "node_modules" / ".bin", sandbox.environment["PATH"])
    # The `.git` file says which repository the user's own git will trust here.
    link = (worktree / ".git").read_bytes()
    try:
        access = Access(writable=(worktree,), readable=tuple(readable))
        set_up(sandbox, cancellation, worktree, {"PATH": os.pathsep.join(map(str, programs))}, access, settings.setup)
    finally:
        _restore(worktree / ".git", link)
    yield f"Ran `{settings.setup}`."
    if made := Repository.discover(worktree).dirty_paths():
        yield f"It left {', '.join(made[:5])} for git to see, which will count as part of the task's change."


def _restore(path: Path, content: bytes) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    path.unlink(missing_ok=True)
    path.write_bytes(content)
