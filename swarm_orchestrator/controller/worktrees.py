"""The workers' worktrees. Their edits outlive any way in which a run can stop."""

from pathlib import Path

from swarm_orchestrator.base.ledger import Ledger
from swarm_orchestrator.system.clone import PrivateClone, Worktree
from swarm_orchestrator.system.removal import remove_tree
from swarm_orchestrator.system.snapshot import snapshot

FOLDER = "workers"


class Worktrees:
    def __init__(self, clone: PrivateClone, private: Path) -> None:
        self._clone, self._ledger = clone.within(FOLDER), Ledger(private / "worktrees.jsonl")
        self._open: dict[str, Worktree] = {}
        self._edits: dict[str, str] = {}
        self._starts = {entry["worker"]: entry["start"] for entry in self._ledger.entries if "start" in entry}
        last = {entry["worker"]: entry for entry in self._ledger.entries}
        for worker, entry in last.items():
            if "edits" in entry:
                self._edits[worker] = entry["edits"]
            elif Path(entry["path"]).is_dir():
                self._open[worker] = clone.reopen(Path(entry["path"]), Path(entry["git"]), entry["tree"])

    def open(self, worker: str, commit: str, seed: str | None = None) -> Worktree:
        """At `commit`, with the files of the worker's earlier edits, or else of the tree `seed`."""
        worktree = self._clone.checkout(self._clone.tree_of(commit), commit)
        if (tree := self._edits.get(worker, seed)) and tree != worktree.tree:
            worktree.git.run("read-tree", "-u", "--reset", tree)
        # Only now is it whole. Reading a half-made one later would look as if its worker had deleted files.
        place = {"path": str(worktree.path), "git": worktree.git.env["GIT_DIR"]}
        self._ledger.add(worker=worker, start=commit, tree=worktree.tree, **place)
        self._open[worker], self._starts[worker] = worktree, commit
        return worktree

    def all_edits(self) -> dict[str, tuple[str, str]]:
        """For each worktree that was closed, the commit that it started from and the tree that its files made."""
        return {worker: (self._starts[worker], tree) for worker, tree in self._edits.items()}

    def close(self, worker: str, edits: str | None = None) -> None:
        """Pass `edits` if nothing has run there since they were read."""
        if worker in self._open:
            self._edits[worker] = edits or snapshot(self._open[worker])
            self._ledger.add(worker=worker, edits=self._edits[worker])
            remove_tree(self._open.pop(worker).path.parent)

    def close_all(self) -> None:
        for worker in list(self._open):
            self.close(worker)
        self._clone.remove_checkouts()
