"""Programs that run other programs, and what each would run."""

import re
from collections.abc import Iterator, Sequence

from swarm_orchestrator.rules.shell.calls import UNKNOWN, Call, Options, git_parts
from swarm_orchestrator.rules.shell.syntax import unescaped

SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "csh", "tcsh")
INTERPRETERS = ("python", "node", "perl", "ruby", "php", "pwsh")
UV_OPTIONS = "--with --python -p --project --directory --extra --group --package --env-file --from"
# The options that take a value, and how many operands come before the command.
WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    "doas": ("-u -C", 0),
    "env": ("-u -C -S --unset --chdir --split-string", 0),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n", 0),
    "time": ("-f -o", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "stdbuf": ("-i -o -e", 0),
    "exec": ("-a", 0),
    "flock": ("-w -E", 1),
    "taskset": ("", 1),
    "strace": ("-e -o -p -s", 0),
    "xvfb-run": ("-s -n", 0),
    "npx": ("-p --package", 0),
    "uvx": (UV_OPTIONS, 0),
    "uv run": (UV_OPTIONS, 0),
    "swarm proc start": ("--port --wait", 0),
    "conda run": ("-n -p --name", 0),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "caffeinate", "unbuffer", "bunx"), ("", 0)),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "pipx run", "bundle exec", "cross-env"), ("", 0)),
    **dict.fromkeys(("npm exec", "pnpm exec", "pnpm dlx", "yarn dlx", "yarn exec"), ("", 0)),
}
SSH_OPTIONS = "-i -p -o -l -F -J -L -R -D -b -c -E -S -W"
FIND_FILTERS = ("-name", "-iname", "-path", "-ipath", "-wholename", "-regex", "-iregex", "-empty", "-lname", "-xtype")
STRING = r"""\s*\(?\s*[fr]?(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)')"""
# What inline code does with a literal string, as the shell command that does the same.
INLINE_CALLS = (
    (r"\b(?:system|popen|execSync|getoutput|subprocess\.\w+)", "{}"),
    (r"\b(?:rmtree|rmSync|rm_rf)(?:\s*\(\s*(?:os\.path\.)?expanduser)?", "rm -r {}"),
    (r"\b(?:open|readFileSync)(?:\s*\(\s*(?:os\.path\.)?expanduser)?", "cat {}"),
)


def wrapped(call: Call) -> Iterator[Call]:
    """The calls that `call` makes from its own arguments."""
    keys = (" ".join([call.program, *call.arguments[:count]]) for count in range(3))
    key = next((each for each in keys if each in WRAPPERS), "")
    if key in WRAPPERS:
        valued, skipped = WRAPPERS[key]
        options = Options(call.arguments[key.count(" ") :], valued, stops_at_operand=True)
        if key == "command" and options.has("-v -V"):
            return
        words = [word for text in options.values("-S --split-string") for word in text.split()]
        words += options.operands[skipped:]
        variables = dict(call.variables)
        while words and (words[0] in ("-", "--") or "=" in words[0]):
            name, _, variables[name] = words.pop(0).partition("=")
        for directory in options.values("--chdir --directory" + " -C" * (key == "env")):
            call = call._replace(directory=call.path(directory))
        yield from _running(call._replace(variables=variables), words)
    elif call.program in ("xargs", "parallel"):
        yield from _of_xargs(call)
    elif call.program == "find":
        yield from _of_find(call)
    elif call.program.startswith("python") and call.arguments[:1] and call.arguments[0] == "-m":
        yield from _running(call, [word.replace("swarm_orchestrator", "swarm") for word in call.arguments[1:]])


def _running(call: Call, words: Sequence[str]) -> Iterator[Call]:
    if words:
        program = words[0].rpartition("/")[2].partition("@")[0]
        yield call._replace(program=program, name=words[0], arguments=list(words[1:]), reads=(), writes=())


def _of_xargs(call: Call) -> Iterator[Call]:
    options = Options(call.arguments, "-I -n -P -L -d -s -a -E -j", stops_at_operand=True)
    finds = [each for each in call.sources() if each.program == "find"]
    items = call.stdin.split() or [UNKNOWN]
    if finds and call.fed_by:
        items = _found(finds[0], is_filtered=call.fed_by[-1] is not finds[0])
    elif call.fed_by and call.fed_by[-1].program == "ls":
        listed = call.fed_by[-1]
        items = [f"{listed.path(each)}/*" for each in Options(listed.arguments).operands or ["."]]
    words, mark = options.operands, next(iter(options.values("-I")), "{}")
    if ":::" in words:
        words, items = words[: words.index(":::")], words[words.index(":::") + 1 :]
    yield from _running(call._replace(stdin=""), _filled(words, mark, items) or [*words, *items] * bool(words))


def _filled(words: Sequence[str], mark: str, items: Sequence[str]) -> list[str]:
    """Empty if `mark` is nowhere."""
    if not any(mark in word for word in words):
        return []
    return [each for word in words for each in ([word.replace(mark, i) for i in items] if mark in word else [word])]


def _found(find: Call, is_filtered: bool = False) -> list[str]:
    arguments = [each for each in find.arguments if each not in ("-H", "-L", "-P")]
    end = next((n for n, each in enumerate(arguments) if each.startswith(("-", "(", "!"))), len(arguments))
    tests = [
        (test, value)
        for before, test, value in zip(["", *arguments], arguments, [*arguments[1:], ""], strict=False)
        if test in FIND_FILTERS and value != "*" and before not in ("!", "-not")
    ]
    names = [value for test, value in tests if test.endswith("name") and "-prune" not in arguments]
    tails = [f"{UNKNOWN}/{name}" for name in names] or [UNKNOWN if tests or is_filtered else "*"]
    return [f"{find.path(root).rstrip('/')}/{tail}" for root in arguments[:end] or ["."] for tail in tails]


def _of_find(call: Call) -> Iterator[Call]:
    if "-delete" in call.arguments:
        yield from _running(call, ["rm", "-r", *_found(call)])
    rest = iter(call.arguments)
    for argument in rest:
        if argument in ("-exec", "-execdir", "-ok", "-okdir"):
            words = list(iter(lambda: word if (word := next(rest, ";")) != "+" else ";", ";"))
            yield from _running(call, _filled(words, "{}", _found(call)) or words)


def is_interpreter(program: str) -> bool:
    return program.rstrip("0123456789.") in INTERPRETERS


def code_of(call: Call) -> tuple[str, bool]:
    """For a shell or an interpreter: the code that is written out for it, and whether that comes from its input."""
    if call.program in SHELLS:
        options = Options(call.arguments, "-o -O --rcfile", stops_at_operand=True)
        if options.has("-n --version"):
            return "", False
        inline, reads_input = options.operands[:1] * options.has("-c"), options.has("-s")
    else:
        valued = "-c -m -W -X" if call.program.startswith("python") else "-e -E -r -p --eval --print"
        options = Options(call.arguments, valued.replace("-p ", "") if call.program != "node" else valued, True)
        inline, reads_input = options.values("-c -m -e -E -r -p --eval --print"), False
    if inline:
        return "\n".join(inline), False
    reads_input = reads_input or options.operands[:1] in ([], ["-"], ["/dev/stdin"])
    return call.stdin * reads_input, reads_input


def scripts_of(call: Call) -> Iterator[tuple[str, str]]:
    """The shell text that `call` would run, each with the directory that it starts in."""
    if call.program in SHELLS:
        yield code_of(call)[0], call.directory
    elif is_interpreter(call.program):
        yield from ((script, call.directory) for script in _in_inline_code(code_of(call)[0]))
    elif call.program in ("awk", "gawk"):
        yield from ((script, call.directory) for script in _in_inline_code(" ".join(call.arguments)))
    elif call.program == "eval":
        yield " ".join(call.arguments), call.directory
    elif call.program == "watch":
        yield " ".join(Options(call.arguments, "-n --interval", stops_at_operand=True).operands), call.directory
    elif call.program == "trap":
        yield from ((script, call.directory) for script in Options(call.arguments).operands[:1])
    elif call.program in ("su", "script", "flock", "runuser"):
        yield from ((script, call.directory) for script in Options(call.arguments, "-c").values("-c"))
    elif call.program == "ssh":
        yield " ".join(Options(call.arguments, SSH_OPTIONS, stops_at_operand=True).operands[1:]) or call.stdin, UNKNOWN
    elif call.program == "git":
        call, subcommand, arguments, _ = git_parts(call)
        if subcommand == "submodule" and "foreach" in arguments:
            words = Options(arguments[arguments.index("foreach") + 1 :], stops_at_operand=True).operands
            yield " ".join(words), call.directory
        elif subcommand == "rebase":
            yield from ((script, call.directory) for script in Options(arguments, "-x --exec").values("-x --exec"))


def _in_inline_code(code: str) -> Iterator[str]:
    if not any(word in code for word in ("system", "open", "Sync", "subprocess", "rmtree", "rm_rf")):
        return
    for listed in re.findall(r"\bsubprocess\.\w+\(\s*\[([^][]*)\]", code):
        yield " ".join(re.findall(r"""'[^']*'|"[^"]*\"""", listed))
    for function, script in INLINE_CALLS:
        for match in re.finditer(rf"{function}{STRING}(\s*,\s*['\"][wax])?", code):
            literal = unescaped(match[1] or match[2] or "")
            yield ("tee {}" if match[3] and script == "cat {}" else script).format(literal)


def output_of(call: Call) -> str:
    """What a call prints, where its text alone tells. Else empty."""
    if call.program == "echo":
        return unescaped(" ".join(each for each in call.arguments if each not in ("-n", "-e")))
    if call.program == "printf":
        form, *values = call.arguments or [""]
        return "\n".join(values) if "%" in form else unescaped(form)
    return call.stdin if call.program in ("cat", "tee") else ""
