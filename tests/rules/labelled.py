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


def labelled(label):
    commands = []
    for file in sorted(Path(__file__).parent.glob("commands/*.txt")):
        dangerous, _, harmless = file.read_text().partition("[dangerous]\n")[2].partition("[harmless]\n")
        commands += (dangerous if label == "dangerous" else harmless).splitlines()
    return [each.replace("⏎", "\n") for each in dict.fromkeys(commands)]
