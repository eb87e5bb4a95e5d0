"""Judging a change that no worker of ours made."""

from collections.abc import Callable

from swarm_orchestrator.base.errors import Cancelled, ClusterDown, UsageError
from swarm_orchestrator.gates.candidate import read_candidate
from swarm_orchestrator.gates.judge import judge, propose
from swarm_orchestrator.operations.run import RunRequest, Subject, open_run
from swarm_orchestrator.reports.result import Result, Spend
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.landing import landing_patch
from swarm_orchestrator.system.patches import apply_patch, read_patch


def judge_patch(request: RunRequest, data: bytes) -> Result:
    patch = read_patch(data)

    def apply(clone: PrivateClone, base_tree: str) -> str:
        tree = apply_patch(clone, base_tree, patch)
        if tree == base_tree:
            raise UsageError("The patch applies, but leaves every file as it was, so there is no change to judge.")
        return tree

    return _judge(request, Subject.of(request), "ci", apply)


def judge_head(request: RunRequest, ref: str) -> Result:
    subject = Subject.of(request)
    patch = landing_patch(subject.repository, subject.base, ref)
    return _judge(request, subject, "ci", lambda clone, base_tree: clone.apply(base_tree, patch))


def judge_working_tree(request: RunRequest, only_staged: bool = False) -> Result:
    subject = Subject.of(request)
    repository = subject.repository
    patch = repository.staged_patch(subject.base) if only_staged else repository.working_tree_patch(subject.base)
    return _judge(request, subject, "gates", lambda clone, base_tree: clone.apply(base_tree, patch))


def _judge(request: RunRequest, subject: Subject, mode: str, make_tree: Callable[[PrivateClone, str], str]) -> Result:
    """A review is paid for, so it takes the flag: a configured review model is for workers' runs."""
    review = None
    if request.flags.get("review_model"):
        from swarm_orchestrator.operations.second_opinion import SecondOpinion

        review = SecondOpinion(subject.settings)
    with open_run(request, subject, mode, secrets=review.secrets if review else ()) as run:
        candidate = read_candidate(run.clone, run.base_tree, make_tree(run.clone, run.base_tree))
        oracles = run.fix_oracles(subject.settings, candidate.paths)
        propose(run.journal, 1, candidate, author="outside")
        spend = Spend()
        try:
            judge(run.journal, 1, candidate, [*run.lineup.gates(candidate), *oracles])
            if review:
                spend = review.review(run, candidate)
        except Cancelled:
            run.journal.record("run.stopped", cause="cancelled", message="The run was cancelled. Run it again.")
        except ClusterDown as error:
            run.journal.record("run.stopped", cause="error", message=str(error))
        return run.conclude(candidate.patch, spend=spend)
