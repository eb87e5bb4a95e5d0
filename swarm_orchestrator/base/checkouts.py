"""Which repository a directory belongs to, without starting git."""

import os
from pathlib import Path


def worktree_root(directory: str | Path) -> Path | None:
    place = Path(os.path.realpath(directory))
    return next((each for each in (place, *place.parents) if os.path.exists(each / ".git")), None)  # noqa: PTH110


def superprojects(root: Path) -> list[Path]:
    """The worktrees of which `root` is a submodule, the outermost first."""
    try:
        is_a_submodule = (root / ".git").is_file() and "/modules/" in _line_in(root / ".git")
    except OSError:
        return []
    outer = worktree_root(root.parent) if is_a_submodule else None
    return [*superprojects(outer), outer] if outer else []


def linked_worktrees(repository: str) -> list[str]:
    try:
        return [str(Path(_line_in(each)).parent) for each in Path(repository).glob(".git/worktrees/*/gitdir")]
    except OSError:
        return []


def main_worktree(directory: str | Path) -> str | None:
    """The root of the main worktree, or the repository itself if it is bare. `directory` need no longer exist."""
    try:
        root = worktree_root(directory)
        if root is None or (root / ".git").is_dir():
            return str(root) if root else None
        own = root / _line_in(root / ".git").removeprefix("gitdir: ")
        if not (own / "commondir").is_file():
            return str(root)
        common = (own / _line_in(own / "commondir")).resolve()
    except (OSError, ValueError):
        return None
    return str(common.parent if common.name == ".git" else common)


def _line_in(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).rstrip("\r\n")
