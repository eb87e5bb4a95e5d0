"""The linters, formatters and type checkers that a package uses, each as a gate's checker."""

import posixpath
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from swarm_orchestrator.gates.candidate import Candidate, FileChange
from swarm_orchestrator.gates.custom.command import CANNOT_START, tail
from swarm_orchestrator.gates.javascript import outputs
from swarm_orchestrator.gates.javascript.packages import MANIFEST, Package, Packages, glob_pattern, parse_manifest
from swarm_orchestrator.gates.javascript.plan import READABLE, TEST_SCRIPTS, is_check, is_readable
from swarm_orchestrator.gates.javascript.scripts import Call, calls
from swarm_orchestrator.gates.javascript.workshop import Workshop
from swarm_orchestrator.gates.static.checker import Report, ToolFailed
from swarm_orchestrator.gates.static.diagnostics import Diagnostic, in_output
from swarm_orchestrator.gates.static.invocations import is_under
from swarm_orchestrator.system.process import Completed

TIMEOUT_S = 900
SCRIPTS = r"\.([cm]?[jt]sx?|vue|svelte)$"
WRITING = re.compile(r"-w|--(fix|write|apply|apply-unsafe|unsafe|watch|cache|staged|changed)")
REPORTING = re.compile(r"-[clf]|--(check|list-different|noEmit|pretty|color|format|reporter|max-diagnostics)(=.*)?")
VALUED = re.compile(
    r"-[cfp]|--(config|ext|ignore-path|ignore-pattern|max-warnings|rule|format|project|plugin|parser|log-?level"
    r"|config-path|cache-location|cache-strategy|reporter|rulesdir)"
)
MAIN_SCRIPTS = re.compile(r"(test[:-]|check[:-])?(lint|types?|type-?check|check|format|fmt|prettier)([:-]\w+)?")
BROKEN_RULES = "debugger;;\nvar unusedPlanted   =   undefinedPlanted == NaN ? \"a\" : 'b'\n"
WRONG_TYPE = "export const plantedNumber: number = 'text'\n"


@dataclass(frozen=True)
class Tool:
    program: str
    package: str
    reads: str
    configs: str
    manifest_keys: tuple[str, ...] = ()
    suppression: str | None = None
    sample_size: int = 0
    """0 for one that always reads the whole project."""


TOOLS = (
    Tool(
        "tsc",
        "typescript",
        r"\.([cm]?[jt]sx?)$",
        r"[jt]sconfig[\w.-]*\.json",
        suppression=r"@ts-(?:(?P<wide>nocheck)|ignore|(?P<codes>expect-error))",
    ),
    Tool(
        "eslint",
        "eslint",
        SCRIPTS,
        r"eslint\.config\.\w+|\.eslint(rc[.\w]*|ignore)",
        ("eslintConfig", "eslintIgnore"),
        r"eslint-disable(?:-next-line|-line|(?P<wide>))(?: +(?P<codes>[@\w][\w@/, -]*))?",
        sample_size=20,
    ),
    Tool(
        "biome",
        "@biomejs/biome",
        r"\.([cm]?[jt]sx?|jsonc?|css)$",
        r"biome\.jsonc?",
        suppression=r"biome-ignore(?P<wide>-all|-start)? +(?:(?P<codes>lint/\w+/\w+)|\w+)",
        sample_size=200,
    ),
    Tool(
        "prettier",
        "prettier",
        r"\.([cm]?[jt]sx?|vue|json|s?css|md|ya?ml)$",
        r"prettier\.config\.\w+|\.prettier(rc[.\w]*|ignore)|\.editorconfig",
        ("prettier",),
        sample_size=40,
    ),
)
ANY_SCRIPT = Tool("", "", SCRIPTS, r"\.?(xo|oxlint|jshint|tslint|stylelint)[\w.-]*", ("xo", "standard", "tsd"))


@dataclass(frozen=True)
class JavaScriptChecker:
    name: str
    tool: Tool
    directory: str
    call: Call
    nested: tuple[str, ...]
    """Packages inside it that have the tool for themselves."""
    workshop: Workshop = field(compare=False)

    @property
    def sample_size(self) -> int:
        return self.tool.sample_size

    @property
    def suppression(self) -> re.Pattern[str] | None:
        pattern = self.tool.suppression if self.tool.program else TOOLS[1].suppression
        return re.compile(pattern) if pattern else None

    def _split(self) -> tuple[list[str], list[str]]:
        """Its options, less those that write or that choose a report, and the files that its script names."""
        options: list[str] = []
        targets: list[str] = []
        words = iter(self.call.words[1:])
        for word in words:
            takes_value = VALUED.fullmatch(word) and (word, self.tool.program) != ("-c", "prettier")
            value = [next(words, "")] if takes_value else []
            is_config = (word, self.tool.program) == ("-c", "eslint")
            if word.startswith("-") and (is_config or not (WRITING.fullmatch(word) or REPORTING.fullmatch(word))):
                options += [word, *value]
            elif not word.startswith("-"):
                targets.append(word)
        return options, targets[1:] if self.tool.program == "biome" else targets

    def reads(self, path: str) -> bool:
        if not is_under(path, [self.directory]) or is_under(path, self.nested) or "node_modules/" in path:
            return False
        inside = posixpath.relpath(path, self.directory or ".")
        targets = self._split()[1] if self.sample_size else []
        is_named = not targets or any(each in (".", "./") or glob_pattern(each).match(inside) for each in targets)
        # With no script, nothing says that the project holds its documents and data to the tool.
        return is_named and re.search(self.tool.reads if self.call.script else SCRIPTS, path) is not None

    def is_configured_by(self, change: FileChange) -> bool:
        for directory, name in map(posixpath.split, change.paths):
            if is_under(directory, self.nested) or not (
                is_under(directory, [self.directory]) or is_under(self.directory, [directory])
            ):
                continue
            before, after = map(parse_manifest, (change.before, change.after) if name == MANIFEST else (None, None))
            if re.fullmatch(self.tool.configs, name) or any(
                before.get(key) != after.get(key) for key in self.tool.manifest_keys
            ):
                return True
        return False

    def after(self, candidate: Candidate) -> "JavaScriptChecker | None":
        return next((each for each in checkers(self.workshop, candidate.tree) if each.name == self.name), None)

    def bond(self, beside: Sequence[str]) -> tuple[str, bytes] | None:
        # eslint reads JavaScript whatever its config, and TypeScript only if told to.
        beside = sorted(beside, key=lambda path: self.tool.program == "eslint" and not path.endswith("js"))
        model = next((path for path in beside if re.search(r"(?<!\.d)\.[cm]?[jt]sx?$", path)), None)
        if model is None:
            return None
        suffix = posixpath.splitext(model)[1]
        text = BROKEN_RULES + WRONG_TYPE * ("ts" in suffix)
        return posixpath.join(posixpath.dirname(model), f"planted{secrets.token_hex(4)}{suffix}"), text.encode()

    def check(self, tree: str, paths: Sequence[str]) -> Report:
        files = [f"./{posixpath.relpath(path, self.directory or '.')}" for path in paths]
        if self.sample_size and not files:
            return Report([])
        checkout = self.workshop.checkouts.of(tree)
        launch = self.workshop.launch(checkout, self.directory)
        # A workspace's types may exist only once its packages are built.
        for package in self.workshop.packages(tree).members(self.directory) if not self.sample_size else ():
            self.workshop.build(checkout, package.directory, own=False)
        launch = replace(launch, env={**launch.env, **self.call.env, "NO_COLOR": "1"})
        completed = self.workshop.run(launch, self._words(files), TIMEOUT_S)
        listing = self.workshop.packages(tree).listing

        def placed(path: str) -> str:
            return posixpath.normpath(posixpath.relpath(launch.cwd / path, checkout.path)) if path else ""

        output = completed.output.decode(errors="replace").replace(f"{launch.cwd}/", "")
        found = [replace(each, path=placed(each.path)) for each in self._diagnostics(output, completed)]
        if not self.tool.program:
            lines = in_output(output, lambda path: placed(path) in listing, self.call.program, "style")
            found = [each for each in found if each.path in listing]
            found += [replace(each, path=placed(each.path)) for each in lines if each.line and each.message]
            found = found if completed.exit_code else []
        found = [each for each in found if each.path in listing or self.tool.program == "tsc"]
        if completed.ending != "exited" or completed.exit_code in CANNOT_START or (completed.exit_code and not found):
            raise ToolFailed(f"`{self.call.program}` ended with status {completed.exit_code}\n{tail(completed.output)}")
        return Report(found, output.encode())

    def _words(self, files: Sequence[str]) -> list[str]:
        options, targets = self._split()
        match self.tool.program:
            case "tsc" if {"-b", "--build"}.intersection(options):
                return ["tsc", *options, *targets, "--pretty", "false"]
            case "tsc":
                return ["tsc", *options, *targets, "--noEmit", "--pretty", "false"]
            case "eslint":
                return ["eslint", *options, "--format=json", *files]
            case "prettier":
                return ["prettier", *options, "--list-different", "--ignore-unknown", *files]
            case "biome":
                plain = ["--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched"]
                return ["biome", *(self.call.words[1:2] or ["lint"]), *options, *plain, *files]
        return ["/bin/sh", "-c", " ".join(word for word in self.call.raw if not WRITING.fullmatch(word))]

    def _diagnostics(self, output: str, completed: Completed) -> Iterable[Diagnostic]:
        warnings_fail = bool(re.search(r"--max-warnings[ =]0|--error-on-warnings", self.call.text))
        match self.tool.program:
            case "tsc":
                return outputs.tsc(output)
            case "eslint":
                try:
                    return list(outputs.eslint(output, warnings_fail))
                except (ValueError, LookupError, TypeError):
                    raise ToolFailed(f"it printed no report\n{tail(completed.output)}") from None
            case "prettier":
                return outputs.prettier(output)
            case "biome":
                return outputs.biome(output, warnings_fail)
        return outputs.stylish(output)


def _used(packages: Packages, package: Package) -> Iterator[tuple[str, Tool, Call]]:
    """By its scripts, else by a config file beside a declared tool."""
    names = [name for name in package.scripts if name in TEST_SCRIPTS or MAIN_SCRIPTS.fullmatch(name)]
    # A script that only checks says best what is enforced.
    names.sort(key=lambda name: bool(re.search(r"fix|write", name + package.scripts[name])))
    written = [each for name in names for each in calls(package.scripts, name) if not each.spreads]
    declared = package.dependencies | packages.at(packages.root_of(package.directory)).dependencies
    beside = [posixpath.basename(path) for path in packages.listing if posixpath.dirname(path) == package.directory]
    for tool in TOOLS:
        own = [call for call in written if call.program == tool.program]
        is_configured = any(
            re.fullmatch(tool.configs, name) and name not in (".editorconfig", "jsconfig.json") for name in beside
        )
        if (
            not own
            and tool.package in declared
            and (is_configured or not package.manifest.keys().isdisjoint(tool.manifest_keys))
        ):
            own = [Call((tool.program,), "")] if tool.program != "tsc" or "tsconfig.json" in beside else []
        # tsc may be run on several projects, and biome to lint and to format.
        kinds = {"tsc": slice(1, None), "biome": slice(1, 2)}.get(tool.program, slice(0))
        distinct = {tuple(word for word in call.words[kinds] if word != "--noEmit"): call for call in reversed(own)}
        for kind, call in sorted(distinct.items()):
            yield " ".join([tool.program, *kind[-1:] * (len(distinct) > 1)]), tool, call
    known = {tool.program for tool in TOOLS}
    others = [call for call in written if call.program not in known and is_readable(call)]
    for call in {call.program: call for call in reversed(others)}.values():
        if is_check(call, packages, package):
            yield call.program if call.program in READABLE else f"{call.script} ({call.program})", ANY_SCRIPT, call


def checkers(workshop: Workshop, tree: str) -> Iterator[JavaScriptChecker]:
    packages = workshop.packages(tree)
    used = [(package.directory, *each) for package in packages.projects for each in _used(packages, package)]
    for directory, name, tool, call in used:
        others = (place for place, other, *_ in used if other == name and place != directory)
        nested = tuple(place for place in others if is_under(place, [directory]))
        yield JavaScriptChecker(f"{name}:{directory}" if directory else name, tool, directory, call, nested, workshop)
