"""The change that a commit would bring to a base."""

import tempfile

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.system.change_size import bounded_patch
from swarm_orchestrator.system.git import GitError, NoRoom
from swarm_orchestrator.system.repository import Repository

MAX_NAMED = 5


def landing_patch(repository: Repository, base: str, ref: str) -> bytes:
    """From `base` to its merge with `ref`, so that what others did on the base since is no part of the change."""
    head = repository.resolve(ref)
    fork = repository.git.optional("merge-base", base, head)
    if fork is None:
        is_shallow = (repository.common_directory / "shallow").exists()
        step = "This is a shallow clone: run `git fetch --unshallow`." if is_shallow else "Check --base."
        raise UsageError(f"'{ref}' and the base have no commit in common. {step}")
    if fork == head:
        raise UsageError(
            f"The base already contains '{ref}', so there is no change to judge. "
            f"Name the commit that it started from with --base, such as --base main or --base {ref}~1."
        )
    if fork == base:
        patch = bounded_patch(repository.git, "diff-tree", "-r", base, head)
    else:
        patch = _merged(repository, base, fork, head, ref)
    if not patch:
        raise UsageError(f"'{ref}' changes nothing in the base, so there is no change to judge. Check --base.")
    return patch


def _merged(repository: Repository, base: str, fork: str, head: str, ref: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="swarm-") as scratch:
        git = repository.writing_objects_to(scratch)
        try:
            return bounded_patch(git, "diff-tree", "-r", base, git.text("merge-tree", "--write-tree", base, head))
        except NoRoom:
            raise
        except GitError as error:
            if error.stderr:
                raise UsageError(
                    f"'{ref}' is behind the base, and git could not merge them (that takes git 2.38 or later). "
                    f"Rebase it, or pass --base {fork[:12]}. Git said: {error.stderr.splitlines()[0]}"
                ) from None
    ours, theirs = (
        set(repository.git.records("diff-tree", "-r", "-z", "--name-only", fork, tip)) for tip in (base, head)
    )
    both = f" (both changed {', '.join(sorted(ours & theirs)[:MAX_NAMED])})" if ours & theirs else ""
    raise UsageError(
        f"'{ref}' conflicts with the base{both}. Rebase it, or judge it where it started with --base {fork[:12]}."
    )
