"""Build products, kept between runs. Only a build of the base is kept, and each checkout works on a copy of it."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from swarm_orchestrator.system.removal import remove_tree

LARGE_BYTES = 20_000


def lend(kept: Path, own: Path, *, is_immutable: Callable[[str], bool] = lambda _: False) -> None:
    """Large files that the tool never rewrites are lent as links, into a directory that the sandbox cannot write."""

    def copy(source: str, target: str) -> None:
        if is_immutable(source) and Path(source).stat().st_size > LARGE_BYTES:
            Path(target).symlink_to(source)
        else:
            shutil.copy2(source, target)

    try:
        shutil.copytree(kept, own, symlinks=True, copy_function=copy, dirs_exist_ok=True)
    except OSError:
        # Half a cache could pass for a whole one. With none, the build only takes longer.
        remove_tree(own)
        with suppress(OSError):
            own.mkdir()
