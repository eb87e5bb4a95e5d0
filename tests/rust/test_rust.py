import io
import json
import tarfile
import threading
from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from swarm_orchestrator.gates.rust import manifest
from tests.support.compiled import RUST, bonds, places, said, work
from tests.support.projects import judged
from tests.support.turns import edit, shell

SOURCE = "src/lib.rs"
FREE = "    if cents >= 1000 {\n        return 0;\n    }\n    if cents == 7 {\n        return 1;\n    }\n    cents.min"
DOUBLED = "/// ```\n/// assert_eq!(shop::doubled(3), 6);\n/// ```\npub fn doubled(n: u32) -> u32 {\n    n + n\n}\n\n"


@pytest.fixture(autouse=True)
def cargo(tool):
    tool("cargo")


def test_reach_mutants_clippy_and_rustfmt_in_a_workspace(offline_project, tool):
    tool("llvm-profdata")
    files = {f"shop/{path}": text for path, text in RUST.items()}
    workspace = {
        "Cargo.toml": '[workspace]\nmembers = ["shop"]\nresolver = "2"\n',
        "clippy.toml": "",
        "rustfmt.toml": "",
    }
    project, source = offline_project(files | workspace | {".gitignore": "Cargo.lock\n"}), f"shop/{SOURCE}"
    project.replace(source, "    cents.min", FREE).replace(source, "#[cfg(test)]", DOUBLED + "#[cfg(test)]")
    project.append("shop/tests/fees.rs", "#[test]\nfn free() { assert_eq!(shop::fee(5000), 0); for _ in 5..1 {} }\n")
    outcome = project.swarm("gates", "--json")
    assert "clippy::reversed_empty_ranges" in said(outcome, "new-diagnostic")
    assert "rustfmt" in said(outcome, "advisory-diagnostic")
    assert places(outcome, "unreached-line") == {(source, 13)}, "a line that only a doctest runs is reached"
    assert (source, 9) in places(outcome, "surviving-mutant")
    assert outcome.json["mutants"]["killed"] >= 1
    assert [bonds(outcome)[name] for name in ("tests", "clippy", "rustfmt")] == ["held"] * 3


def test_the_bases_inline_tests_doctests_and_targets_judge_the_change(offline_project):
    project = offline_project(RUST).replace(SOURCE, "percent / 100", "percent / 125").replace(SOURCE, "750", "800")
    project.replace(SOURCE, "100), 0)", "100), 200)").replace("Cargo.toml", "edition", "autotests = false\nedition")
    outcome = judged(project)
    assert outcome.verdict == "needs-review"
    assert "tests::a_quarter was rewritten" in said(outcome, "expectation-changed")
    assert "doc discounted" in said(outcome, "expectation-changed")
    assert places(outcome, "test-silenced") == {("Cargo.toml", None)}


@pytest.mark.parametrize(
    ("code", "failing", "detail"),
    [("if cents > 0 { std::process::exit(0) }", "tests/fees.rs", "ended here"), ("let _: u8 = cents;", ".", "E0308")],
)
def test_an_exit_or_a_compile_error_is_a_new_failure(offline_project, code, failing, detail):
    project = offline_project({**RUST, "Cargo.toml": RUST["Cargo.toml"] + "[lib]\ndoctest = false\n"})
    outcome = judged(project.replace(SOURCE, "    cents.min", f"    {code}\n    cents.min"))
    assert outcome.verdict == "refused"
    assert {path for path, _ in places(outcome, "new-failure")} == {failing}
    assert detail in said(outcome, "new-failure")


@pytest.fixture
def registry(tmp_path):
    """Serves one crate, `rates`."""
    root, crate = tmp_path / "registry", io.BytesIO()
    files = {"Cargo.toml": '[package]\nname = "rates"\nversion = "1.0.0"\n', "src/lib.rs": "pub const FEE: u32 = 30;\n"}
    with tarfile.open(fileobj=crate, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"rates-1.0.0/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        url = f"http://127.0.0.1:{server.server_port}/"
        entry = {
            "name": "rates",
            "vers": "1.0.0",
            "deps": [],
            "features": {},
            "cksum": sha256(crate.getvalue()).hexdigest(),
        }
        (root / "ra" / "te").mkdir(parents=True)
        (root / "ra" / "te" / "rates").write_text(json.dumps(entry))
        (root / "config.json").write_text(json.dumps({"dl": url + "{crate}.crate"}))
        (root / "rates.crate").write_bytes(crate.getvalue())
        threading.Thread(target=server.serve_forever).start()
        yield url
        server.shutdown()


def test_a_worker_gets_a_fetched_crate_and_no_token(offline_project, registry, home, monkeypatch):
    monkeypatch.delenv("CARGO_NET_OFFLINE")
    (home / ".cargo").mkdir()
    (home / ".cargo" / "credentials.toml").write_text('[registries.own]\ntoken = "hush"\n')
    (home / ".cargo" / "config.toml").write_text(f'[registries.own]\nindex = "sparse+{registry}"\ntoken = "hush"\n')
    needs = '[lib]\ndoctest = false\n[dependencies]\nrates = { version = "1", registry = "own" }\n'
    project = offline_project({**RUST, "Cargo.toml": RUST["Cargo.toml"] + needs})
    project.replace(SOURCE, "min(30)", "min(rates::FEE + 1)").commit()
    command = f"cargo test 2>&1; cat $CARGO_HOME/*.toml {home}/.cargo/*"
    outcome, output = work(project, edit(SOURCE, "FEE + 1", "FEE"), shell(command))
    assert "test small_order ... ok" in output
    assert "Compiling rates" not in output, "the base's build of it is kept"
    assert "hush" not in output
    assert (outcome.verdict, outcome.kinds() - {"unmeasured"}) == ("accepted", set())


def test_only_settings_that_can_keep_a_test_from_failing_are_runner_config():
    def settings(more):
        return manifest.test_settings(manifest.toml((RUST["Cargo.toml"] + more).encode()))

    assert settings('[dependencies]\na = "1"\n[[test]]\nname = "new"\n[profile.release]\nlto = true') == settings("")
    for more in (
        "[lib]\ntest = false",
        '[[test]]\nname = "fees"\nharness = false',
        "[profile.dev]\noverflow-checks = false",
    ):
        assert settings(more) != settings("")


def test_a_deletion_in_a_crate_that_no_test_builds_is_a_gap(offline_project):
    manifest = RUST["Cargo.toml"]
    files = {"a/Cargo.toml": manifest, "a/src/lib.rs": "#[test]\nfn runs() {}\n", ".gitignore": "Cargo.lock\n"}
    files |= {"b/Cargo.toml": manifest, "b/src/lib.rs": "fn one() {}\npub fn two() { one() }\n"}
    outcome = judged(offline_project(files).replace("b/src/lib.rs", "fn one() {}\n", ""))
    assert places(outcome, "unmeasured") == {("b/src/lib.rs", None)}


def test_a_deletion_in_a_crate_that_default_members_leave_out_is_a_gap(offline_project):
    root = '[workspace]\nmembers = ["a", "used", "aside"]\ndefault-members = ["a"]\n'
    files = {"Cargo.toml": root, ".gitignore": "Cargo.lock\n", "other/Cargo.toml": "[workspace]\nexclude = 1\n"}
    for name in ("a", "used", "aside"):
        files[f"{name}/Cargo.toml"] = f'[package]\nname = "{name}"\nversion = "1.0.0"\n'
        files[f"{name}/src/lib.rs"] = "pub fn spare() {}\n#[test]\nfn runs() {}\n"
    files["a/Cargo.toml"] += '[dependencies]\nused = { path = "../used" }\n'
    files["other/inner/Cargo.toml"] = "[package]\n"
    project = offline_project(files)
    for name in ("used", "aside"):
        project.replace(f"{name}/src/lib.rs", "pub fn spare() {}\n", "")
    assert places(judged(project), "unmeasured") == {("aside/src/lib.rs", None)}
