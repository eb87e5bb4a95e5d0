"""The paths that a call reads, writes or deletes."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from swarm_orchestrator.rules.shell.calls import Call, Options, git_parts

Verb = Literal["read", "write", "delete"]
SHOWING = (
    "cat tac nl less more head tail bat strings xxd od hexdump base64 base32 cut sort uniq rev paste fold column "
    "diff cmp comm tr view vi vim nano emacs zcat gzip bzip2 xz zip 7z gpg openssl nc ncat socat pbcopy xclip"
)
SEARCHING = "grep egrep fgrep rg ag ack sed awk gawk jq yq perl"
SEARCH_OPTIONS = "-e -f -m -A -B -C -g -t --regexp --file --expression --include --exclude --exclude-dir --glob"
COPYING = "cp mv install rsync scp ln"
# For each, the options that take a value.
WRITING = {"tee": "", "touch": "-d -r -t", "truncate": "-s -r --size", "mkdir": "-m", "sponge": "", "patch": "-i -p -d"}
DELETING = ("rm", "unlink", "rmdir", "shred", "srm", "trash", "rimraf")
UPLOAD_OPTIONS = "-d -F -T --data --data-binary --data-urlencode --form --upload-file --post-file --body-file"
GIT_WRITERS = "add am apply checkout cherry-pick clean commit merge mv pull rebase reset restore revert rm stash switch"


class Touch(NamedTuple):
    verb: Verb
    path: str
    is_recursive: bool = False
    is_shown: bool = True
    """For a read: the content may reach the agent or leave the machine."""


def touches_of(call: Call) -> Iterator[Touch]:
    yield from (Touch("read", call.path(path)) for path in call.reads)
    yield from (Touch("write", call.path(path)) for path in call.writes)
    for touch in _of_arguments(call):
        if touch.path not in ("", "-"):
            yield touch._replace(path=call.path(touch.path))


def _of_arguments(call: Call) -> Iterator[Touch]:
    program, options = call.program, Options(call.arguments)
    if program in DELETING:
        is_recursive = options.has("-r -R --recursive") or program in ("trash", "rimraf")
        operands = Options(call.arguments, "-n -s").operands if program == "shred" else options.operands
        yield from (Touch("delete", path, is_recursive) for path in operands)
    elif program in WRITING:
        yield from (Touch("write", path) for path in Options(call.arguments, WRITING[program]).operands)
        yield from [Touch("write", ".")] * (program == "patch")
    elif program in ("chmod", "chown", "chgrp", "chattr"):
        paths = options.operands[0 if options.has("-x -w") else 1 :]
        yield from (Touch("write", path, options.has("-R --recursive")) for path in paths)
    elif program in COPYING.split():
        yield from _of_copying(call)
    elif program in SEARCHING.split():
        yield from _of_searching(call)
    elif program in SHOWING.split():
        yield from (Touch("read", path, program in ("zip", "7z")) for path in options.operands)
        if program == "sort":
            yield from (Touch("write", path) for path in Options(call.arguments, "-o").values("-o"))
    elif program in ("source", "."):
        yield from (Touch("read", path, is_shown=False) for path in options.operands[:1])
    elif program == "dd":
        for name, _, path in (argument.partition("=") for argument in call.arguments):
            yield from [Touch("read" if name == "if" else "write", path)] * (name in ("if", "of"))
    elif program in ("curl", "wget"):
        saving = "-o --output" if program == "curl" else "-O --output-document"
        options = Options(call.arguments, f"{UPLOAD_OPTIONS} {saving} -H -X -u")
        yield from (Touch("write", path) for path in options.values(saving))
        yield from (Touch("read", path) for path in options.values("-T --upload-file --post-file --body-file"))
        yield from (Touch("read", value.partition("@")[2]) for value in options.values(UPLOAD_OPTIONS))
    elif program == "tar":
        options = Options(call.arguments, "-C --directory --exclude")
        mode = call.arguments[0] if call.arguments and not call.arguments[0].startswith("--") else ""
        if "c" in mode or options.has("--create"):
            start = call._replace(directory=call.path(next(iter(options.values("-C --directory")), ".")))
            yield from (Touch("read", start.path(path), True) for path in options.operands if path != "-")
        elif "x" in mode or options.has("--extract"):
            yield from (Touch("write", path) for path in options.values("-C --directory") or ["."])
    elif program == "git":
        yield from _of_git(call)


def _of_copying(call: Call) -> Iterator[Touch]:
    remote = "-e -i -P -o -F --exclude --include --rsh" if call.program in ("scp", "rsync") else "-t -m -o -g"
    options = Options(call.arguments, f"{remote} --target-directory")
    *sources, target = [*options.operands, *options.values("-t --target-directory")] or [""]
    is_recursive = options.has("-r -R -a --recursive --archive") or call.program == "mv"
    is_local = ":" not in target.partition("/")[0]
    for source in sources:
        if call.program == "mv":
            yield Touch("delete", source, True)
        if call.program != "ln":
            yield Touch("read", source, is_recursive, is_shown=not is_local or target.startswith("/dev/"))
        if is_local:
            # The target may be a directory.
            yield Touch("write", f"{target}/{source.rstrip('/').rpartition('/')[2]}")
    if sources and is_local:
        yield Touch("write", target)
        if any(name.startswith("--delete") for name, _ in options.given) and not options.has("-n --dry-run"):
            yield from (Touch("delete", f"{target}/*", True) for source in sources if source.endswith("/"))


def _of_searching(call: Call) -> Iterator[Touch]:
    is_editor, is_grep = call.program in ("sed", "perl", "yq"), call.program.endswith(("grep", "rg", "ag", "ack"))
    options = Options(call.arguments, SEARCH_OPTIONS if is_grep else "-e -f -F -v --expression")
    # The empty suffix that BSD's `sed -i` needs is no operand.
    operands = [each for each in options.operands if each]
    paths = operands[0 if options.has("-e -f --regexp --file --expression") else 1 :]
    if is_editor and options.has("-i --in-place --inplace"):
        yield from (Touch("write", path) for path in paths)
    else:
        is_quiet = is_grep and options.has("-q -l -L -c --quiet --count --files-with-matches")
        is_recursive = options.has("-r -R --recursive") or call.program in ("rg", "ag", "ack")
        yield from (Touch("read", path, is_recursive, not is_quiet) for path in paths)


def _of_git(call: Call) -> Iterator[Touch]:
    call, subcommand, arguments, _ = git_parts(call)
    operands = Options(arguments).operands
    if subcommand == "worktree" and operands[:1] in (["remove"], ["move"]):
        yield from (Touch("write", call.path(path)) for path in operands[1:])
    elif subcommand in GIT_WRITERS.split() and not (subcommand == "stash" and operands[:1] in (["list"], ["show"])):
        yield Touch("write", call.directory)
        if subcommand in ("rm", "mv", "restore", "checkout"):
            yield from (Touch("write", call.path(path)) for path in operands)
