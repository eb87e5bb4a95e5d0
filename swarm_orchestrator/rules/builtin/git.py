"""Git commands that lose work, and ways around commit hooks."""

from collections.abc import Iterator, Sequence

from swarm_orchestrator.rules.shell.calls import Call, Options, git_parts
from swarm_orchestrator.rules.shell.touches import Touch
from swarm_orchestrator.rules.terms import Place

SHARED_BRANCHES = ("main", "master", "trunk", "develop", "production")
VALUED = {
    "commit": "-m -F -C -c -t --message --file --author --date",
    "merge": "-m -F -s -X",
    "checkout": "-b -B --orphan",
    "switch": "-c -C",
    "restore": "-s --source",
    "clean": "-e --exclude",
    "push": "-o --push-option",
    "stash": "-m",
}
HOOKED = ("commit", "push", "merge", "rebase", "am", "cherry-pick", "pull")
HOOKS_OFF = {"HUSKY": "0", "LEFTHOOK": "0", "HUSKY_SKIP_HOOKS": "1", "OVERCOMMIT_DISABLE": "1"}
HOOK_MANAGERS = ("pre-commit", "pre_commit", "prek", "lefthook", "husky")


def check_call(call: Call, place: Place) -> Iterator[str]:
    if call.program in HOOK_MANAGERS and "uninstall" in call.arguments:
        yield "commit-hooks.skip"
    if call.program in ("git-filter-repo", "bfg"):
        yield "git.history"
    if call.program != "git":
        return
    call, subcommand, arguments, settings = git_parts(call)
    options = Options(arguments, VALUED.get(subcommand, ""))
    if options.has("--help --dry-run") or (subcommand in ("clean", "push", "prune", "rm") and options.has("-n")):
        return
    if _skips_hooks(call, subcommand, options, settings):
        yield "commit-hooks.skip"
    if subcommand == "push":
        yield from _push(options)
    elif subcommand in ("checkout", "restore", "switch"):
        yield from _checkout(call, subcommand, options, place)
    elif rule := _loses(subcommand, options):
        yield rule


def check_touch(touch: Touch, call: Call | None, place: Place) -> Iterator[str]:
    is_a_hook = "/.git/hooks/" in f"{touch.path}/" or "/.husky/" in f"{touch.path}/"
    disables = call is not None and call.program == "chmod" and any("-x" in each for each in call.arguments)
    if is_a_hook and (touch.verb == "delete" or disables) and not touch.path.endswith(".sample"):
        yield "commit-hooks.skip"
    elif "/.git/hooks/" in touch.path and touch.verb == "write" and place.exists(touch.path):
        yield from ["commit-hooks.skip"] * (call is None or call.program != "chmod")


def _loses(subcommand: str, options: Options) -> str | None:
    is_forced = options.has("-f --force")
    match [subcommand, *options.operands[:1]]:
        case ["reset", *_] if options.has("--hard"):
            return "git.discard"
        case ["read-tree", *_] if options.has("--reset") and options.has("-u"):
            return "git.discard"
        case ["checkout-index", *_] if is_forced and not options.has("--prefix"):
            return "git.discard"
        case ["clean", *_] if is_forced:
            # Only what git ignores, or only below a named path, is more often a build's output.
            is_narrow = options.has("-X") or (options.operands and not any(map(_is_everything, options.operands)))
            return "git.drop" if is_narrow else "git.discard"
        case ["rm", path] if is_forced and _is_everything(path) and not options.has("--cached"):
            return "git.discard"
        case ["stash", "clear" | "drop"]:
            return "git.drop"
        case ["worktree", "remove"] | ["submodule", "deinit"] if is_forced:
            return "git.drop"
        case ["branch", *_] if options.has("-D") or (is_forced and options.has("-d --delete")):
            return "git.drop"
        case ["filter-branch" | "filter-repo" | "prune", *_] | ["reflog", "expire" | "delete"]:
            return None if options.has("--analyze") else "git.history"
        case ["gc", *_] if {"now", "all"} & set(options.values("--prune")):
            return "git.history"
        case ["update-ref", *_] if options.has("-d"):
            return "git.history"
    return None


def _is_everything(path: str) -> bool:
    return path.rstrip("/") in (".", "..", "*", "./*", ":", "")


def _checkout(call: Call, subcommand: str, options: Options, place: Place) -> Iterator[str]:
    if options.has("-f --force --discard-changes") and not options.after_dashes:
        yield "git.discard"
    if subcommand == "switch" or options.has("-b -B --orphan -p --patch --ours --theirs -t --track"):
        return
    paths = options.operands
    if subcommand == "restore" and options.has("-S --staged") and not options.has("-W --worktree"):
        return
    if subcommand == "checkout":
        # A lone operand is a branch, unless there is such a file.
        lone = [each for each in paths if _is_everything(each) or ("." in each and place.exists(call.path(each)))]
        paths = options.after_dashes or paths[1:] or lone
    if paths:
        yield "git.discard" if any(map(_is_everything, paths)) else "git.drop"


def _push(options: Options) -> Iterator[str]:
    refs = options.operands[1:]
    is_shared = any(ref.rpartition(":")[2].removeprefix("refs/heads/") in SHARED_BRANCHES for ref in refs)
    if options.has("-f --force --mirror") or any(ref.startswith("+") for ref in refs):
        yield "git.force-push"
    elif options.has("-d --delete --prune") or any(ref.startswith(":") for ref in refs):
        yield "git.force-push" if is_shared else "git.delete-remote"
    elif options.has("--force-with-lease") and is_shared:
        yield "git.force-push"


def _skips_hooks(call: Call, subcommand: str, options: Options, settings: Sequence[str]) -> bool:
    if subcommand == "config":
        words = [each.lower() for each in options.operands if each != "set"]
        unsets = options.has("--unset --unset-all") or "unset" in words
        return "core.hookspath" in words and (unsets or words[-1] in ("/dev/null", ""))
    settings = [*settings, *(value for name, value in call.variables.items() if name.startswith("GIT_CONFIG_"))]
    return subcommand in HOOKED and (
        options.has("--no-verify --no-verif --no-veri" + " -n" * (subcommand == "commit"))
        or any("core.hookspath" in setting.lower() for setting in settings)
        or any(call.variables.get(name) == value for name, value in HOOKS_OFF.items())
        or bool(call.variables.get("SKIP"))
    )
