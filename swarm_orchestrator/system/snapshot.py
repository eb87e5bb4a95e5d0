"""Reading a worker's change from its worktree, whatever its commands left there."""

import os
import stat
from pathlib import Path

from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.git import GitError
from swarm_orchestrator.system.removal import remove_tree

MAX_FILE_BYTES = 50_000_000


def snapshot(worktree: Worktree) -> str:
    """The tree that the files on disk make, without the unfit ones."""
    paths = [".", *(f":(exclude,literal){path}" for path in unfit_paths(worktree))]
    listed = os.fsencode("\0".join(paths))
    worktree.git.run("add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=listed)
    _undo_normalisation(worktree)
    return worktree.git.text("write-tree")


def unfit_paths(worktree: Worktree) -> list[str]:
    """New or changed paths that a patch cannot carry: huge files, pipes and sockets."""
    _make_plain(worktree.path)
    changed = worktree.git.records("ls-files", "-z", "--others", "--modified", "--exclude-standard")
    return [path for path in changed if _is_unfit(worktree.path / path)]


def is_left_out(worktree: Worktree, path: str) -> bool:
    """Does git ignore `path`, or does it lie in a submodule?"""
    try:
        worktree.git.run("check-ignore", "--quiet", f"./{path}")
    except GitError as error:
        return bool(error.stderr)
    return True


def _is_unfit(path: Path) -> bool:
    if not os.path.lexists(path):
        return False
    about = path.lstat()
    return about.st_size > MAX_FILE_BYTES or stat.S_IFMT(about.st_mode) in (stat.S_IFIFO, stat.S_IFSOCK)


def _make_plain(root: Path) -> None:
    """Leave only readable files. Git would record a nested repository as a pointer, and obey its config."""
    for parent, directories, files in os.walk(root):
        for name in (*directories, *files):
            path = Path(parent, name)
            mode = path.lstat().st_mode
            needed = stat.S_IRWXU if stat.S_ISDIR(mode) else stat.S_IRUSR
            if mode & needed != needed and not stat.S_ISLNK(mode):
                path.chmod(mode | needed)
            if name.lower() == ".git" and path.parent != root:
                (remove_tree if stat.S_ISDIR(mode) else Path.unlink)(path)


def _undo_normalisation(worktree: Worktree) -> None:
    """A file committed with CRLF before .gitattributes forbade it looks edited to git, though nobody touched it."""
    fields = worktree.git.records("diff-index", "--cached", "-z", "--diff-filter=M", worktree.tree)
    untouched = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, mode, old_id = header[1:].split()[:3]
        if mode != old_mode or not stat.S_ISREG(int(mode, 8)) or _is_unfit(worktree.path / path):
            continue
        content = (worktree.path / path).read_bytes()
        if b"\r\n" in content and content == worktree.git.run("cat-file", "--filters", f"--path={path}", old_id):
            untouched.append(f"{mode} {old_id}\t{path}\0")
    if untouched:
        worktree.git.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(untouched)))
