from pathlib import Path

import pytest

from swarm_orchestrator.gates.candidate import FileChange
from swarm_orchestrator.gates.java.build import RUNNERS_FRAME
from swarm_orchestrator.gates.java.gradle import Gradle
from swarm_orchestrator.gates.java.maven import Maven
from tests.support.compiled import BUILD_GRADLE, JAVA, POM, bonds, places, said
from tests.support.projects import judged

SOURCE = "src/main/java/shop/Prices.java"
REFUND = "if (cents < 0) {\n            return -1;\n        }\n        return 30"
SKIP = "<skipTests>true</skipTests></properties>"


@pytest.fixture(autouse=True)
def java(tool, missing):
    tool("javac")
    if not Path("/usr/share/maven-repo/org/junit").is_dir():
        missing("Debian's JUnit")


def check_reach_and_an_exit(project, source):
    """Two changes to one base, so that its build is paid for once."""
    outcome = judged(project.replace(source, "return 30", REFUND))
    assert (outcome.verdict, outcome.kinds()) == ("accepted", {"unreached-line"})
    assert places(outcome, "unreached-line") == {(source, 6)}
    assert bonds(outcome)["tests"] == "held"

    outcome = judged(project.replace(source, REFUND, "System.exit(0); return 31"))
    assert outcome.verdict == "refused"
    assert "System.exit" in said(outcome, "cut-short")


def test_a_maven_module_whose_dependencies_come_from_a_mirror(offline_project, tool, home):
    tool("mvn")
    mirror = "<id>own</id><url>file:///usr/share/maven-repo</url><mirrorOf>*</mirrorOf>"
    (home / ".m2" / "settings.xml").write_text(f"<settings><mirrors><mirror>{mirror}</mirror></mirrors></settings>")
    (home / ".m2" / "repository").mkdir()
    modules = "<packaging>pom</packaging><modules><module>shop</module></modules>"
    parent = POM.replace(">shop<", ">all<").replace("<properties>", f"{modules}<properties>")
    module = {f"shop/{path}": text for path, text in (JAVA | {"pom.xml": POM}).items()}
    check_reach_and_an_exit(offline_project(module | {"pom.xml": parent}), f"shop/{SOURCE}")


def test_a_failure_keeps_its_message_and_the_projects_frames():
    frames = [
        "org.junit.Assert.fail",
        "app//shop.PricesTest.ships",
        "java.base/java.util.List.forEach",
        "org.gradle.A.b",
    ]
    trace = "expected: <1>\n" + "".join(f"\tat {each}(A.java:1)\n" for each in frames)
    assert RUNNERS_FRAME.sub("", trace) == "expected: <1>\n\tat app//shop.PricesTest.ships(A.java:1)\n"


def test_a_gradle_build(offline_project, tool):
    tool("gradle")
    check_reach_and_an_exit(offline_project(JAVA | {"build.gradle": BUILD_GRADLE}), SOURCE)


@pytest.mark.parametrize(
    ("build", "path", "before", "after", "is_config"),
    [
        (Maven, "pom.xml", POM, POM.replace("</properties>", SKIP), True),
        (Maven, "pom.xml", POM, POM.replace("debian", "6"), False),
        (Gradle, "build.gradle", BUILD_GRADLE, BUILD_GRADLE + "tasks.withType(Test) {\n  enabled = false\n}", True),
        (Gradle, "build.gradle", BUILD_GRADLE, BUILD_GRADLE.replace("debian", "6") + "version = 2 // test", False),
    ],
)
def test_a_build_file_is_runner_config_only_where_it_speaks_of_tests(build, path, before, after, is_config):
    change = FileChange(path, path, before.encode(), after.encode(), ())
    assert build("", None, None).role(path, change) == ("config" if is_config else "source")
