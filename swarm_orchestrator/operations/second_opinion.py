"""A model's review of a change that no worker of ours made, once the gates have passed it."""

from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.controller.decisions import DELIVERABLE
from swarm_orchestrator.controller.hiring import Hiring
from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.controller.readers import Readers
from swarm_orchestrator.controller.reviews import REVIEWER, Reviews
from swarm_orchestrator.gates.candidate import Candidate
from swarm_orchestrator.models.selection import known_secrets
from swarm_orchestrator.operations.run import Run
from swarm_orchestrator.operations.staffing import Staffing, spend_of
from swarm_orchestrator.reports.result import Spend
from swarm_verify import assess

NO_REQUEST = "Nobody has said what this change is for. Judge it by what it evidently sets out to do."


class SecondOpinion:
    def __init__(self, settings: Settings) -> None:
        self._model, self._staffing = settings.review_model, Staffing(settings, None)
        self.secrets = known_secrets()

    def review(self, run: Run, candidate: Candidate) -> Spend:
        if not candidate.changes or assess(run.journal.events).verdict not in DELIVERABLE:
            return Spend()
        run.journal.record("review.required", roles=[REVIEWER])
        notes, staff = Notes(run.directory.private), self._staffing.staff(run)
        readers = Readers(Hiring(staff, run.bench, run.lineup, run.journal, notes, ()))
        Reviews(readers, run.journal).review(None, candidate, [REVIEWER], self._model, [NO_REQUEST], candidate.tree)
        return spend_of(run, staff)
