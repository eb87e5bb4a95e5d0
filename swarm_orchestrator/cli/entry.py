"""The `swarm` program. `verify`, `statusline` and `hook` are dispatched before any third-party code loads."""

import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    exit_code = 4
    try:
        exit_code = _dispatch(sys.argv[1:])
        if sys.stdout:
            sys.stdout.flush()
    except KeyboardInterrupt:
        print("swarm: Cancelled.", file=sys.stderr)
        exit_code = 130
    except OSError as error:
        # Python would try the write again as it exits, and then exit with 120.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if not isinstance(error, BrokenPipeError):
            print(f"swarm: The output was not written: {error.strerror}.", file=sys.stderr)
            exit_code = 4
    sys.exit(exit_code)


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["verify"]:
        from swarm_orchestrator.cli import verify

        return verify.main(arguments[1:])
    if arguments in (["statusline"], ["statusline", "--json"]):
        from swarm_orchestrator.cli import statusline

        return statusline.main(as_json=len(arguments) > 1)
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
    return exit_code
