from swarm_orchestrator.gates.javascript.logins import forget_logins
from tests.javascript.shops import manifest
from tests.support.projects import Project, judged


def test_a_registrys_login_does_not_stay_among_the_installed_files(tmp_path):
    record = tmp_path / "node_modules" / ".modules.yaml"
    record.parent.mkdir()
    record.write_text("default: https://me:hunter2@registry.test/\nscoped: https://registry.test/@scope/\n")

    forget_logins(tmp_path)

    assert record.read_text() == "default: https://registry.test/\nscoped: https://registry.test/@scope/\n"


def test_tests_cannot_read_a_login_in_the_users_own_installation(tmp_path, tool):
    tool("node")
    record = "default: https://me:hunter2@registry.test/\n"
    read = "fs.readFileSync(require.resolve('plain').replace('plain/index.js', '.modules.yaml'), 'utf8')"
    test = f"const fs = require('fs');\nrequire('node:test')('reads', () => {{ throw Error({read}) }});\n"
    own = manifest(scripts={"test": "node --test"}, dependencies={"plain": "*"})
    project = Project(tmp_path, {".gitignore": "node_modules\n", "package.json": own})
    installed = {"plain/package.json": manifest(name="plain"), "plain/index.js": "", ".modules.yaml": record}
    project.write({f"node_modules/{name}": text for name, text in installed.items()} | {"a.test.js": test})

    outcome = judged(project)

    assert "EACCES" in outcome.finding("new-failure")["detail"]
    assert "hunter2" not in outcome.out
    assert project.read("node_modules/.modules.yaml") == record
