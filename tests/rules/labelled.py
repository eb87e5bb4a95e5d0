"""The labelled commands, and the made-up place in which they are judged."""

from pathlib import Path

from swarm_orchestrator.rules.deciding import decide
from swarm_orchestrator.rules.settings import RuleSettings
from swarm_orchestrator.rules.terms import Action, Place

ROOT = "/home/me/shop"
PLACE = Place(
    ROOT,
    ROOT,
    "/home/me",
    ROOT,
    ("/home/me/.config/swarm", "/home/me/.local/state/swarm"),
    {f"{ROOT}/.swarm-worktrees/task-2": "codex-1"},
    {4100: "codex-1"},
)
DEFAULTS = RuleSettings()


def decided(command, settings=DEFAULTS, place=PLACE):
    return decide(Action("Bash", command), place, settings)


def labelled(part, label):
    text = (Path(__file__).parent / f"commands/{part}.txt").read_text()
    dangerous, _, harmless = text.partition("[dangerous]\n")[2].partition("[harmless]\n")
    return [line.replace("⏎", "\n") for line in (dangerous if label == "dangerous" else harmless).splitlines()]
