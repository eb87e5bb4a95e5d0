"""Small wheels, environments made from them, and a project that is launched without the gates around it."""

import shlex
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import uv

from swarm_orchestrator.base.cancellation import Cancellation
from swarm_orchestrator.base.settings import Settings
from swarm_orchestrator.gates.bench import Bench
from swarm_orchestrator.gates.candidate import read_candidate
from swarm_orchestrator.gates.python.environment.project import PythonProject
from swarm_orchestrator.system.clone import PrivateClone
from swarm_orchestrator.system.process import Command
from swarm_orchestrator.system.repository import Repository
from swarm_orchestrator.system.sandbox import Allowances, open_sandbox


def write_wheel(house, name, version, files, entry_points=""):
    record = f"{name}-{version}.dist-info"
    files = {
        **files,
        f"{record}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{record}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{record}/entry_points.txt": entry_points,
    }
    files[f"{record}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{record}/RECORD"))
    with zipfile.ZipFile(house / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def make_environment(directory, house, *requirements):
    program, python = uv.find_uv_bin(), directory / "bin" / "python"
    subprocess.run([program, "venv", "--quiet", "--python", sys.executable, directory], check=True)
    if requirements:
        install = ["pip", "install", "--quiet", "--no-index", "--find-links", house, "--python", python]
        subprocess.run([program, *install, *requirements], check=True)
    return python


class Trial:
    """The repository's HEAD as the base, and its working tree as the candidate."""

    def __init__(self, project, directory="", **settings):
        repository, cancellation = Repository.discover(project.root), Cancellation()
        clone = PrivateClone(Path(tempfile.mkdtemp(dir=Path.home())), repository, repository.resolve("HEAD"), 1)
        base = clone.tree_of("base")
        self.bench = Bench(clone, base, open_sandbox("auto", Allowances(), cancellation), cancellation)
        self.candidate = read_candidate(clone, base, clone.apply(base, repository.working_tree_patch("HEAD")))
        self.project = PythonProject(directory, self.bench, Settings(**settings))
        self.project.expect(self.candidate)

    def shell(self, script, tree=None):
        self.checkout = self.bench.clone.checkout(tree or self.candidate.tree)
        self.launch = self.project.launch(self.checkout)
        command = Command(["sh", "-c", script], Path("/"), self.launch.env)
        return self.bench.sandbox.run(command, self.launch.access, self.bench.cancellation).output.decode().strip()

    def python(self, code, tree=None):
        """Its last line of output. It runs outside the checkout, as a test's subprocess may."""
        return self.shell(shlex.join(["python", "-c", code]), tree).splitlines()[-1]

    def kinds(self):
        return [(each.kind, each.path, each.line) for each in self.project.observations(self.candidate)]
