"""What became of each task and requirement of a goal."""

from swarm_orchestrator.controller.landing import GOAL_REPAIR, subject_of
from swarm_orchestrator.controller.notes import Notes
from swarm_orchestrator.controller.state import State, TaskState
from swarm_orchestrator.evidence.journal import Journal
from swarm_orchestrator.reports.result import GoalReport, RequirementReport, TaskReport
from swarm_orchestrator.reports.workflow import title_of


def goal_report(state: State, notes: Notes, journal: Journal) -> GoalReport:
    scrub, plan = journal.redactor.scrub, notes.plans[state.plans - 1]
    titles = {task.id: title_of(task) for each in notes.plans.values() for task in each.tasks}
    commits = {landing.task: landing.commit for landing in state.landings}
    ended = {event["task"]: event for event in journal.events if event["type"] == "task.ended"}

    def report(id: str, task: TaskState | None) -> TaskReport:
        rounds = notes.rounds_of(id)
        said = notes.summary(task.proposal.rounds) if task and task.proposal and id in commits else None
        said = said or next((each.ending.summary for each in rounds[-1:] if each.ending.status != "stopped"), None)
        said = said or (notes.outputs.get(id) if id in ended else None)
        saved = [each.work for each in rounds if each.work and id not in commits]
        return TaskReport(
            id,
            subject_of(scrub(titles.get(id, GOAL_REPAIR))),
            "replaced" if task is None else task.outcome or ("not-started" if task.phase == "waiting" else "paused"),
            task.needs if task else (),
            commits.get(id),
            task.repairs if task else 0,
            scrub(said) if said else None,
            ended[id]["message"] if id in ended else None,
            str(journal.directory / saved[-1]) if saved else None,
        )

    finished = (event["task"] for event in journal.events if event["type"] in ("task.landed", "step.finished"))
    tasks = [report(id, state.tasks.get(id)) for id in dict.fromkeys([*finished, *ended, *state.tasks])]
    requirements = [RequirementReport(each.id, scrub(each.text), each.author) for each in plan.requirements]
    return GoalReport(tuple(tasks), tuple(requirements))
