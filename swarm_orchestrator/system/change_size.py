"""The limits on a change, checked before its files are read."""

from collections.abc import Iterable, Mapping

from swarm_orchestrator.base.documents import MAX_NESTING
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.system.git import Git

# As a binary patch this is 250 MB, which a bundle can just hold.
MAX_CHANGE_BYTES = 200_000_000
FILE_MODES = ("100", "120")


def check_depth(paths: Iterable[str]) -> None:
    for path in paths:
        if path.count("/") >= MAX_NESTING:
            raise UsageError(f"{path[:60]}... nests deeper than the limit of {MAX_NESTING} directories.")


def check_sizes(sizes: Mapping[str, int]) -> None:
    """By path."""
    check_depth(sizes)
    if sum(sizes.values()) > MAX_CHANGE_BYTES:
        largest = max(sizes, key=sizes.__getitem__)
        raise UsageError(
            f"The change's files are larger than the limit of {MAX_CHANGE_BYTES // 1_000_000} MB. The largest is "
            f"{largest} ({sizes[largest] / 1_000_000:,.0f} MB). Leave it out, with .gitignore if it is untracked."
        )


def bounded_patch(git: Git, *diff: str) -> bytes:
    """`diff` is a plumbing command with its arguments. A file counts before and after, unless it only moves."""
    fields, blobs = iter(git.records(diff[0], "-z", "-M100%", *diff[1:])), []
    for header, path in zip(fields, fields, strict=False):
        old_mode, new_mode, old, new, status = header[1:].split()
        path = next(fields) if status.startswith("R") else path
        # Asked for a submodule's commit or for nothing, a partial clone would go to its remote.
        sides = (id for mode, id in ((old_mode, old), (new_mode, new)) if mode.startswith(FILE_MODES))
        blobs += [(path, id) for id in sides if old != new]
    asked = "".join(f"{id}\n" for _, id in blobs).encode()
    answers = git.run("cat-file", "--batch-check=%(objectsize)", stdin=asked).splitlines() if blobs else []
    sizes = {path: 0 for path, _ in blobs}
    for (path, _), answer in zip(blobs, answers, strict=True):
        sizes[path] += int(answer) if answer.isdigit() else 0
    check_sizes(sizes)
    return git.run(diff[0], "-p", "-M", "--binary", "--full-index", *diff[1:])
