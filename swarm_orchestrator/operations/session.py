"""Tasks one after another on one branch. Each is a run of its own, with its own verdict and bundle."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.money import MICROS_PER_DOLLAR
from swarm_orchestrator.controller.landing import subject_of
from swarm_orchestrator.controller.plan import SOLO, Plan, Task
from swarm_orchestrator.operations import work
from swarm_orchestrator.operations.job import Job, Sequel
from swarm_orchestrator.operations.revise import revise
from swarm_orchestrator.operations.run import RunRequest, Subject
from swarm_orchestrator.operations.run_directory import RunDirectory
from swarm_orchestrator.operations.runs import RunInfo
from swarm_orchestrator.reports.result import Result, Spend

TASKS_RECALLED, RECALLED_CHARACTERS = 8, 600


@dataclass(frozen=True)
class Turn:
    text: str
    result: Result
    commit: str | None
    """None if nothing landed."""
    is_undone: bool = False


@dataclass
class Session:
    subject: Subject
    options: work.Options
    turns: list[Turn] = field(default_factory=list)

    @property
    def landed(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.commit and not turn.is_undone]

    @property
    def branch(self) -> str | None:
        return self.landed[-1].result.branch if self.landed else None

    @property
    def spend(self) -> Spend:
        spends = [turn.result.spend for turn in self.turns]
        costs = [each.cost_micros for each in spends]
        tokens = sum(each.input_tokens for each in spends), sum(each.output_tokens for each in spends)
        cost = None if None in costs else sum(filter(None, costs))
        return Spend(spends[-1].model if spends else None, *tokens, cost)

    def run(self, request: RunRequest, text: str) -> Result:
        text, branch = work.checked("task", text), self.branch
        tip = self.subject.repository.resolve(branch) if branch else None
        earlier = [self._recalled(turn) for turn in self.turns[-TASKS_RECALLED:]]
        prompt = "\n".join([text, *["", "Earlier in this session:"] * bool(earlier), *earlier])
        plan = Plan(text, (Task(SOLO, prompt, title=subject_of(text)),))
        job = Job(text, plan, True, str(Path.cwd()), self.options.include_prompts, Sequel(branch, tip))
        settings = work.overridden(self.subject.settings, self._money_left())
        subject = replace(self.subject, base=tip or self.subject.base, settings=settings)
        request, options = replace(request, keep_results=True), work.Options() if tip else self.options
        with work.new_sitting(request, subject, job, options) as sitting:
            return self._noted(text, sitting.conduct())

    def steer(self, request: RunRequest, message: str) -> Result:
        """Go on with the task that was just interrupted."""
        last = self.turns[-1]
        result = work.resume(replace(request, flags={}), RunDirectory.named(last.result.run), message)
        self.turns.pop()
        return self._noted(last.text, result)

    def revise(self, request: RunRequest, feedback: str) -> Result:
        if not self.turns or self.turns[-1].is_undone:
            raise UsageError("There is no last task to revise.")
        info = RunInfo.of(RunDirectory.named(self.turns[-1].result.run))
        return self._noted(feedback, revise(replace(request, flags=self._money_left()), info, feedback))

    def diff(self) -> bytes:
        landed = self.landed
        return self.subject.repository.git.patch(landed[0].result.base, self.branch or "") if landed else b""

    def undo(self) -> Turn:
        if not self.landed:
            raise UsageError("Nothing has landed in this session, so there is nothing to undo.")
        *before, last = self.landed
        assert last.commit and last.result.branch
        repository = self.subject.repository
        repository.git.run("update-ref", "-m", "swarm", f"refs/swarm/undone/{last.result.run}", last.commit)
        if not repository.move_branch(last.result.branch, last.commit, f"{last.commit}^" if before else None):
            raise UsageError(f"You have moved {last.result.branch} or checked it out, so undo that with git.")
        self.turns[self.turns.index(last)] = replace(last, is_undone=True)
        return last

    def _recalled(self, turn: Turn) -> str:
        fate = turn.result.assessment.verdict + ", and not in your files" * (turn not in self.landed)
        return f"- {turn.text[:RECALLED_CHARACTERS]}\n  ({fate}) {(turn.result.last_words or '')[:RECALLED_CHARACTERS]}"

    def _noted(self, text: str, result: Result) -> Result:
        commit = self.subject.repository.resolve(result.branch) if result.branch else None
        self.turns.append(Turn(text, result, commit))
        return result

    def _money_left(self) -> dict[str, float]:
        """--max-cost bounds the whole session."""
        if (limit := self.subject.settings.max_cost) is None:
            return {}
        if (left := limit - (self.spend.cost_micros or 0) / MICROS_PER_DOLLAR) <= 0:
            raise UsageError("This session has spent its --max-cost. Start another to go on.")
        return {"max_cost": left}
