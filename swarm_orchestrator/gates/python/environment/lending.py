"""A `.venv` for a task's worktree: the packages of the main checkout's environment, and the worktree's own code."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from swarm_orchestrator.gates.python.environment.discovery import BORROWED, environment_in
from swarm_orchestrator.gates.python.environment.installed import Environment
from swarm_orchestrator.gates.python.environment.products import is_product
from swarm_orchestrator.system.attended import run_attended
from swarm_orchestrator.system.git import Git

PATH_FILE = "import site, sys; sys.path += {roots!a}; list(map(site.addsitedir, {sites!a}))\n"
MAX_SCRIPT_BYTES = 100_000


def lend_environment(main: Path, worktree: Path) -> Environment | None:
    """The environment that was lent, if `main` has one. What is installed later goes into the worktree's alone."""
    theirs, prefix = environment_in(main, Path()), worktree / ".venv"
    if theirs is None or os.path.lexists(prefix):
        return None
    run_attended(str(theirs.executable), "-I", "-m", "venv", "--without-pip", str(prefix))
    (prefix / ".gitignore").write_text("*\n")
    (prefix / BORROWED).touch()
    roots = [str(worktree / place) for place in dict.fromkeys(_import_roots(theirs, main))]
    path_file = prefix / "lib" / theirs.library / "site-packages" / "swarm.pth"
    path_file.write_text(PATH_FILE.format(roots=roots, sites=list(map(str, theirs.site_packages))))
    for program in theirs.interpreter.parent.iterdir():
        if program.is_file() and not os.path.lexists(prefix / "bin" / program.name) and "activate" not in program.name:
            _lend_program(program, prefix / "bin" / program.name)
    for place in Git(main).records("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
        if is_product(place, theirs.minor) and (worktree / place).parent.resolve().is_relative_to(worktree):
            with suppress(OSError):
                shutil.copy2(main / place, worktree / place)
    return theirs


def _import_roots(environment: Environment, main: Path) -> Iterator[Path]:
    """Without these in front, an editable install would make the worktree's tests import the main checkout."""
    path_files = (path for site in environment.site_packages for path in site.glob("*.pth"))
    listed = [Path(line) for path in path_files for line in path.read_text("utf-8", "replace").splitlines()]
    projects = (*environment.editable_directories, main)
    for root in [*listed, *(project / "src" if (project / "src").is_dir() else project for project in projects)]:
        if root.is_relative_to(main) and not root.is_relative_to(environment.interpreter.parent.parent):
            yield root.relative_to(main)
    yield from (each.relative_to(main) for each in environment.editable_directories if each.is_relative_to(main))


def _lend_program(program: Path, copy: Path) -> None:
    """A script names its interpreter, and through that one it would not see the worktree."""
    text = program.read_bytes() if program.stat().st_size <= MAX_SCRIPT_BYTES else b""
    old, new = (os.fsencode(each.parent / "python") for each in (program, copy))
    if text.startswith(b"#!") and old in text:
        copy.write_bytes(text.replace(old, new))
        shutil.copymode(program, copy)
    else:
        copy.symlink_to(program)
