"""Which repository a directory belongs to, without starting git."""

import os
from pathlib import Path


def main_worktree(directory: str | Path) -> str | None:
    """The root of the main worktree, or the repository itself if it is bare. `directory` need no longer exist."""
    try:
        place = Path(os.path.realpath(directory))
        root = next((each for each in (place, *place.parents) if (each / ".git").exists()), None)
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
