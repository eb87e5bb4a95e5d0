"""`gradle test`, offline and with no daemon, whose results an init script prints."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from swarm_orchestrator.gates.compiled.build_cache import lend
from swarm_orchestrator.gates.compiled.progress import Progress
from swarm_orchestrator.gates.compiled.project import Launch
from swarm_orchestrator.gates.java.build import JVM_ENDED, QUICK_START, JavaBuild, Plan, Silence
from swarm_orchestrator.gates.once import once
from swarm_orchestrator.gates.reported.runner import Results, Row
from swarm_orchestrator.gates.store import stored
from swarm_orchestrator.gates.suite.protocol import Outcome
from swarm_orchestrator.system.clone import Worktree
from swarm_orchestrator.system.removal import remove_tree

INIT_SCRIPT = Path(__file__).with_name("swarm.init.gradle")
OUTCOMES: Mapping[str, Outcome] = {"SUCCESS": "passed", "FAILURE": "failed", "SKIPPED": "skipped"}
OPTIONS = ("--quiet", "--continue", "--no-build-cache", "-Dorg.gradle.configuration-cache=false")
NOT_DOWNLOADED = re.compile(rb"No cached (version|resource)|for offline mode|could not resolve plugin artifact")
COORDINATES = re.compile(r"""["']([\w.-]+:[\w.-]+)(?::([^"'\s]+))?["']""")
COMMENT = re.compile(r"/\*.*?\*/|(?<!:)//[^\n]*", re.DOTALL)
ABOUT_TESTS = re.compile(r"\b(test|Test|testing|sourceSets|compileTestJava)\b")


def _user_home() -> Path:
    return Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")


def _statements(script: str) -> Iterator[str]:
    """Each line of a build script with the blocks that it stands in, and no white space but between those."""
    around: list[str] = []
    for text, end in re.findall(r"([^{}\n;]*)([{}\n;]|$)", COMMENT.sub("", script)):
        if text.strip() and end != "{":
            yield " ".join([*around, "".join(text.split())])
        around = [*around, "".join(text.split())] if end == "{" else around[:-1] if end == "}" else around


class Gradle(JavaBuild):
    manifests = re.compile(r"\.gradle(\.kts)?$|(^|/)(gradle(-wrapper)?\.properties|[\w.-]*\.versions\.toml)$")

    def identity(self) -> str:
        return f"{self.java_version()} {self._gradle()} {INIT_SCRIPT.read_text()}"

    def libraries(self) -> Iterable[Path]:
        homes = filter(None, (_user_home(), self._kept()))
        return [Path.home() / ".m2" / "repository", *(each / "caches/modules-2/files-2.1" for each in homes)]

    def dependencies(self, path: str, content: bytes) -> Mapping[str, str]:
        return dict(COORDINATES.findall(content.decode(errors="replace")))

    def test_settings(self, path: str, content: bytes) -> Mapping[str, object]:
        statements = _statements(content.decode(errors="replace")) if re.search(r"\.gradle(\.kts)?$", path) else ()
        return {each: True for each in statements if ABOUT_TESTS.search(each) and "dependencies " not in each}

    def _base_file(self, path: str) -> str:
        found = self.bench.clone.read(self.bench.trusted.base_tree, [self.join(path)])
        return b"".join(found.values()).decode(errors="replace")

    @once
    def _gradle(self) -> Path:
        """The release that the base's wrapper has downloaded. The wrapper itself would want the network."""
        wanted = re.search(r"/(gradle-[\w.-]+)\.zip", self._base_file("gradle/wrapper/gradle-wrapper.properties"))
        downloaded = _user_home().glob(f"wrapper/dists/{wanted[1]}/*/*/bin/gradle") if wanted else ()
        return Path(min(downloaded, default=None) or self.program("gradle", "Run `./gradlew --version` once")).resolve()

    def test_command(self) -> list[str]:
        return [str(self._gradle()), "--offline", "--no-daemon", *self.settings.args, "test"]

    def _with_home(self, checkout: Worktree, home: Path) -> Launch:
        """Of the user's own directory, it sees the cache of dependencies and not the properties beside it."""
        memory = re.search(r"^org\.gradle\.jvmargs\s*=(.*[^\\\n])$", self._base_file("gradle.properties"), re.MULTILINE)
        home.mkdir(exist_ok=True)
        for name in ("gradle.properties", INIT_SCRIPT.name):
            (home / name).unlink(missing_ok=True)
        options = f"{memory[1].strip() if memory else '-Xmx1g'} {QUICK_START}"
        (home / "gradle.properties").write_text(f"org.gradle.jvmargs={options}\norg.gradle.daemon=false\n")
        shutil.copy(INIT_SCRIPT, home)
        env, shared = {"GRADLE_USER_HOME": str(home), "GRADLE_OPTS": QUICK_START}, _user_home() / "caches" / "modules-2"
        env |= {"GRADLE_RO_DEP_CACHE": str(shared.parent)} if shared.is_dir() else {}
        return self.bare(checkout).plus(env, [home], [shared, self._gradle().parent.parent])

    def _argv(self, launch: Launch, *words: str) -> list[str]:
        script = Path(launch.env["GRADLE_USER_HOME"], INIT_SCRIPT.name)
        return [str(self._gradle()), *OPTIONS, "--init-script", str(script), *self.settings.args, *words]

    @once
    def _kept(self) -> Path | None:
        """A Gradle home in which the base has been built, with the network if the user's cache was not enough."""
        base = self.bench.trusted.base_tree

        def fill(home: Path) -> None:
            launch = self._with_home(self.bench.clone.checkout(base), home)
            if NOT_DOWNLOADED.search(self.execute(launch, *self._argv(launch, "--offline", "swarmFetch")).output):
                completed = self.execute(launch.online(), *self._argv(launch, "swarmFetch"))
                if completed.exit_code and b"Compilation failed" not in completed.output:
                    raise self.unfetched("gradle test", completed.output)
            remove_tree(home / "daemon")

        key = self.key(base, self.identity())
        return stored("gradle", key, fill, self.bench.cancellation) if self.read_manifests(base) else None

    @once
    def launch(self, checkout: Worktree) -> Launch:
        home, kept = self.beside(checkout, "gradle"), self._kept()
        if kept:
            lend(kept, home, is_immutable=lambda path: "/files-2.1/" in path or "/generated-gradle-jars/" in path)
        return self._with_home(checkout, home).plus(readable=filter(None, [kept]))

    def test(self, checkout: Worktree, plan: Plan) -> Results:
        progress, silence = Progress(self, plan.request), Silence(plan.request)
        rows: list[Row] = []
        events: set[str] = set()

        def read(line: str) -> None:
            with suppress(ValueError, KeyError, TypeError):
                event = json.loads(line.removeprefix("swarm: ") if line.startswith("swarm: ") else "")
                events.add(event["event"])
                silence.note(is_testing=event["event"] != "end")
                if outcome := OUTCOMES.get(event["event"]):
                    module, about = (
                        os.path.relpath(event["module"], checkout.path),
                        (event["class"] or "", event["name"]),
                    )
                    rows.append(
                        self.row(checkout.tree, module, *about, outcome, event["millis"] / 1000, event["detail"])
                    )
                    progress.write(f"{rows[-1].id} {outcome}\n{rows[-1].detail}\n".replace("\n\n", "\n"))
                return
            progress.write(f"{line}\n")

        launch = self.launch(checkout).plus({"SWARM_CLASSES": ",".join(plan.classes), "SWARM_AGENT": plan.agent or ""})
        argv = self._argv(launch, *["--offline"] * (not self.bench.sandbox.allowances.network), "test")
        completed = progress.follow(plan.granted(launch), argv, read, silence.is_too_long)
        if completed.exit_code and NOT_DOWNLOADED.search(completed.output):
            raise self.unfetched("gradle test", completed.output)
        if "lost" in events:
            return Results(completed, rows, problem=JVM_ENDED)
        has_failed = completed.exit_code and completed.ending == "exited"
        return Results(completed, rows, problem="Gradle's build failed" if has_failed else None)
