"""The rules, as they hold for Swarm's own workers."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.rules.settings import RuleSettings
from swarm_orchestrator.rules.sources import load_rules, place_at
from swarm_orchestrator.rules.terms import Action, Decision
from swarm_orchestrator.system.sandbox import Sandbox

# A worker's worktree and clone are its own, only its patch leaves them, and the gates judge that.
IN_A_PRIVATE_WORKTREE = (
    "git.discard",
    "git.drop",
    "git.history",
    "commit-hooks",
    "guard.project",
    "credentials.dotenv",
)
IN_A_SANDBOX: tuple[str, ...] = ("files", "kill", "guard.edit", "credentials.read", "credentials.write")
IN_A_SANDBOX += ("infrastructure.machine", "infrastructure.service")
WITHOUT_A_NETWORK = ("git", "infrastructure", "download", "credentials")
WAIT_SECONDS = 2.0


def rules_for_a_run(settings: Settings, models: list[str]) -> RuleSettings:
    rules = load_rules(settings.rules)
    if rules.faults:
        raise UsageError(rules.faults[0].reason)
    for model in (each for each in models if not rules.allows_model(each)):
        raise UsageError(f"{model} is not on the allow-list of models. `swarm rules list` shows those that are.")
    return rules


@dataclass(frozen=True)
class WorkerRules:
    rules: RuleSettings
    sandbox: Sandbox
    run: str
    repository: str | None

    def __call__(self, action: Action, worktree: Path) -> Decision:
        from swarm_orchestrator.rules.deciding import decide

        harmless = list(IN_A_PRIVATE_WORKTREE)
        if self.sandbox.probes and all(self.sandbox.probes.values()):
            harmless += [*IN_A_SANDBOX, *(() if self.sandbox.allowances.network else WITHOUT_A_NETWORK)]
        place = place_at(str(worktree), str(worktree), self.repository)._replace(harmless=harmless)
        decision = decide(action, place, self.rules)
        if decision.hits:
            self._report(action, decision)
        return decision

    def _report(self, action: Action, decision: Decision) -> None:
        """The journal has the denial whatever becomes of this."""
        from swarm_orchestrator.board import incidents, runs
        from swarm_orchestrator.store.database import DatabaseUnusable, open_database

        with suppress(DatabaseUnusable, OSError), open_database(WAIT_SECONDS) as database:
            what = action.command or action.tool
            incidents.report(database, decision.hits, what, runs.actor(self.run), self.repository)
