"""The `swarm` program. `verify`, `statusline` and `hook` are dispatched before any third-party code loads."""

import gc
import sys
from typing import NoReturn


def main() -> NoReturn:
    try:
        _dispatch(sys.argv[1:])
    except KeyboardInterrupt:
        print("swarm: Cancelled.", file=sys.stderr)
        sys.exit(130)


def _dispatch(arguments: list[str]) -> NoReturn:
    if arguments[:1] == ["verify"]:
        from swarm_orchestrator.cli import verify

        sys.exit(verify.main(arguments[1:]))
    if arguments in (["statusline"], ["statusline", "--json"]):
        from swarm_orchestrator.cli import statusline

        sys.exit(statusline.main(as_json=len(arguments) > 1))
    if arguments[:1] == ["hook"] and arguments[1:] in (["claude"], ["codex"], ["gemini"]):
        gc.disable()
        from swarm_orchestrator.hook import program

        program.main(arguments[1])
    # Imports and syntax trees make many objects and little garbage, and at exit none of it is worth collecting.
    gc.set_threshold(50_000)
    # Threads that start processes are on the critical path, and should not wait long for those that parse.
    sys.setswitchinterval(0.0005)
    import signal

    from swarm_orchestrator.cli import app

    exit_code = app.main(arguments)
    # All is said and saved, and Python would answer a Ctrl-C during its exit with a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.freeze()
    sys.exit(exit_code)
