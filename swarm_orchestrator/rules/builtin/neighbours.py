"""Other people's processes, and other agents' worktrees and ports."""

import re
from collections.abc import Iterator

from swarm_orchestrator.rules.shell.calls import Call, Options
from swarm_orchestrator.rules.shell.touches import Touch
from swarm_orchestrator.rules.terms import Place, is_within

BY_NAME = ("pgrep", "pidof", "ps")
BY_PORT = ("lsof", "fuser", "ss", "netstat")
PORT_OPTIONS = "-p --port --publish --bind"


def check_call(call: Call, place: Place) -> Iterator[str]:
    program, arguments = call.program, list(call.arguments)
    port_finders = [call] if program == "kill-port" or (program == "fuser" and Options(arguments).has("-k")) else []
    if program in ("kill", "pkill", "killall", "killall5") and not {"-0", "-l", "--help"} & set(arguments[:1]):
        sources = list(call.sources())
        port_finders = [each for each in sources if each.program in BY_PORT]
        targets = arguments[1:] if len(arguments) > 1 else arguments
        is_everybody = program == "kill" and bool({"-1", "1"} & set(targets))
        if is_everybody or any(_picks_by_name(each) for each in (call, *sources)):
            yield "kill.pattern"
    elif program == "tmux" and "kill-server" in arguments and not Options(arguments).has("-L -S"):
        yield "kill.pattern"
    if port_finders:
        numbers = {number for each in (*port_finders, *call.sources()) for number in re.findall(r"\d+", str(each))}
        yield "neighbours.port" if any(str(port) in numbers for port in place.ports) else "kill.port"
    elif place.ports and program not in BY_PORT and _ports_to_open(call) & set(map(str, place.ports)):
        yield "neighbours.port"


def _picks_by_name(call: Call) -> bool:
    if call.program not in ("pkill", "killall", "killall5", *BY_NAME):
        return False
    by_id = "-p --pid --ppid" if call.program == "ps" else "-P -F --parent --pidfile"
    return not Options(call.arguments, "-o").has(by_id) or call.program.startswith("killall")


def _ports_to_open(call: Call) -> set[str]:
    if call.program in ("curl", "wget", "psql", "redis-cli", "mysql", "ssh", "echo", "grep", "git"):
        return set()
    named = Options([each for each in call.arguments if each != "--"], PORT_OPTIONS).values(PORT_OPTIONS)
    if call.program == "http.server" or "runserver" in call.arguments:
        named += call.arguments
    return {part for value in (*named, call.variables.get("PORT", "")) for part in value.split(":")}


def check_touch(touch: Touch, call: Call | None, place: Place) -> Iterator[str]:
    if touch.verb == "read":
        return
    # Worktrees can lie inside one another, and the innermost owns a path.
    holders = [each for each in (place.root, *place.worktrees) if is_within(touch.path, each)]
    is_theirs = bool(holders) and max(holders, key=len) in place.worktrees
    takes_one_along = touch.verb == "delete" and any(
        is_within(each, touch.path.removesuffix("/*")) for each in place.worktrees if each != place.root
    )
    if is_theirs or (takes_one_along and touch.is_recursive):
        yield "neighbours.worktree"
