"""Running code straight from the network, or from an encoding that hides it."""

from collections.abc import Iterator

from swarm_orchestrator.rules.shell.calls import UNKNOWN, Call, Options
from swarm_orchestrator.rules.shell.touches import touches_of
from swarm_orchestrator.rules.shell.wrappers import SHELLS, code_of, is_interpreter
from swarm_orchestrator.rules.terms import Place

FETCHING = ("curl", "wget", "fetch", "http", "https", "xh", "nc", "ncat", "socat", "aria2c")


def check_call(call: Call, place: Place) -> Iterator[str]:
    if _runs_its_sources(call) and any(map(_is_unread, call.sources())):
        yield "download.run"
    elif (call.program in SHELLS or is_interpreter(call.program)) and _runs_a_fresh_download(call):
        yield "download.unread"


def _runs_a_fresh_download(call: Call) -> bool:
    scripts = [call.path(each) for each in Options(call.arguments).operands[:1]]
    fetches = [each for each in call.company if each.program in FETCHING]
    if not fetches:
        return False
    saved = {touch.path for each in fetches for touch in touches_of(each) if touch.verb == "write"}
    saved |= {each.path(url.rpartition("/")[2]) for each in fetches for url in each.arguments if "://" in url}
    is_checked = any(each.program.endswith(("sum", "gpg", "cosign")) for each in call.company)
    return not is_checked and any(script in saved and UNKNOWN not in script for script in scripts)


def _runs_its_sources(call: Call) -> bool:
    first = next(iter(Options(call.arguments).operands), "")
    if call.program in SHELLS or is_interpreter(call.program):
        code, reads_input = code_of(call)
        return (reads_input and not code) or (code or first).strip() == UNKNOWN
    if call.program == UNKNOWN:
        return not first
    return call.program in ("eval", "source", ".") and first in (UNKNOWN, "/dev/stdin")


def _is_unread(call: Call) -> bool:
    decodes = call.program in ("base64", "base32", "xxd", "openssl") and Options(call.arguments).has(
        "-d -D -r --decode"
    )
    return decodes or call.program in FETCHING
