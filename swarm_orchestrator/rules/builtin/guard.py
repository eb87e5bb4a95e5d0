"""Changing the rules themselves, or the hooks that apply them."""

from collections.abc import Iterator

from swarm_orchestrator.rules.shell.calls import Call, Options
from swarm_orchestrator.rules.shell.touches import Touch
from swarm_orchestrator.rules.terms import Place, is_within

AGENT_SETTINGS = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
)
FOR_A_PERSON: tuple[str, ...] = ("hooks uninstall", "rules allow", "rules add", "rules ack", "budget allow", "approve")
FOR_A_PERSON += ("state restore", "state prune")


def check_call(call: Call, place: Place) -> Iterator[str]:
    options = Options(call.arguments)
    if call.program == "swarm" and not options.has("-h --help"):
        words = " ".join(options.operands[:2])
        if words in FOR_A_PERSON or words.partition(" ")[0] in FOR_A_PERSON or options.has("--override"):
            yield "guard.edit"
    elif call.program == "sqlite3" and not options.has("--readonly") and "-readonly" not in call.arguments:
        yield from ["guard.edit"] * any(_is_ours(call.path(each), place) for each in options.operands[:1])
    elif "uninstall" in options.operands and "swarm-orchestrator" in options.operands and call.program != "echo":
        yield "guard.edit"


def check_touch(touch: Touch, call: Call | None, place: Place) -> Iterator[str]:
    def reaches(file: str) -> bool:
        takes_it_along = touch.verb == "delete" and is_within(file, touch.path.removesuffix("/*"))
        return touch.path == file or (takes_it_along and place.exists(file))

    if touch.verb == "read":
        return
    users = (*place.own_directories, *place.settings_files, *(f"{place.home}/{each}" for each in AGENT_SETTINGS))
    if _is_ours(touch.path, place) or any(map(reaches, users)):
        yield "guard.edit"
    elif any(reaches(f"{place.root}/{each}") for each in ("swarm.toml", *AGENT_SETTINGS)):
        yield "guard.project"


def _is_ours(path: str, place: Place) -> bool:
    # The worktrees that Swarm hands out lie in its state directory.
    is_a_worktree = is_within(path, place.root) and any(is_within(place.root, each) for each in place.own_directories)
    return not is_a_worktree and any(is_within(path, each) for each in place.own_directories)
