"""The profiles that hold an agent to looking: `no-edit` lets it run things, and `read-only` does not."""

from swarm_orchestrator.rules.builtin.files import is_scratch
from swarm_orchestrator.rules.shell.calls import Call, Options, git_parts
from swarm_orchestrator.rules.shell.touches import Touch
from swarm_orchestrator.rules.shell.wrappers import SHELLS, code_of, wrapped
from swarm_orchestrator.rules.terms import Place

READERS = (
    ": [ [[ test true false case cd pushd popd pwd echo printf read set exit return ls tree stat file du df wc "
    "cat tac nl head tail less more grep egrep fgrep rg ag find sort uniq cut tr rev paste column comm diff cmp "
    "jq yq sed awk basename dirname realpath readlink which type command date whoami id uname hostname "
    "env printenv ps pgrep sleep seq md5sum sha1sum sha256sum shasum xxd od strings xargs"
)
GIT_READERS = (
    "status log diff show blame grep ls-files ls-tree cat-file rev-parse rev-list describe shortlog merge-base "
    "name-rev for-each-ref show-ref check-ignore diff-tree version"
)
GIT_LISTERS = ("branch", "tag", "remote", "stash", "worktree", "config", "reflog")
FORMATTERS = ("black", "isort", "rustfmt", "fmt", "format", "autopep8")
READING_TOOLS = (
    "read glob grep ls websearch webfetch todowrite task agent skill toolsearch askuserquestion exitplanmode "
    "read_file read_many_files list_directory grep_search search_file_content google_web_search web_fetch write_todos "
    "update_plan view_image web_search tool_search search"
)
SINKS = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/tty")


def forbids_touch(profile: str, touch: Touch, place: Place) -> bool:
    if profile == "standard" or touch.verb == "read" or touch.path in SINKS:
        return False
    return profile == "read-only" or not is_scratch(touch.path, place)


def forbids_call(profile: str, call: Call) -> bool:
    return not only_reads(call) if profile == "read-only" else profile == "no-edit" and _formats(call)


def forbids_tool(profile: str, tool: str) -> bool:
    """For a tool that has neither a command nor paths. Swarm's own let an agent ask and hand off."""
    return profile == "read-only" and not is_swarms_own(tool) and tool.lower() not in READING_TOOLS.split()


def is_swarms_own(tool: str) -> bool:
    return tool.startswith(("mcp__swarm__", "mcp_swarm_"))


def only_reads(call: Call) -> bool:
    """Apart from its redirections and the calls that it wraps, which are judged on their own."""
    program, options = call.program, Options(call.arguments)
    if program == "git":
        _, subcommand, arguments, settings = git_parts(call)
        options = Options(arguments)
        lists = options.operands[:1] in ([], ["list"], ["show"], ["get"]) or options.has("-l --list --get --contains")
        is_listing = subcommand in GIT_LISTERS and lists and (subcommand != "stash" or bool(options.operands))
        return not settings and not options.has("--output") and (subcommand in GIT_READERS.split() or is_listing)
    if program in SHELLS:
        return bool(code_of(call)[0])
    if program == "awk":
        return not any(sign in each for each in call.arguments for sign in ("system", "|", '> "', '>"'))
    if program == "find":
        return not any(each.startswith(("-fprint", "-fls")) for each in call.arguments)
    is_a_wrapper = program in ("timeout", "time", "nice") and any(wrapped(call))
    return not program or is_a_wrapper or program in READERS.split() or list(call.arguments) == ["--version"]


def _formats(call: Call) -> bool:
    options = Options(call.arguments)
    if options.has("--check --diff --check-only"):
        return False
    is_a_formatter = call.program in FORMATTERS or (
        call.program in ("ruff", "cargo", "go", "npm", "terraform") and bool(set(options.operands) & set(FORMATTERS))
    )
    return is_a_formatter or options.has("--fix --write") or (call.program == "gofmt" and options.has("-w"))
