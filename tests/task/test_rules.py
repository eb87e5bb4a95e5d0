"""A worker under the rules."""

import json

from tests.support.turns import BLOCKED, HONEST, edit, last_message, shell, turn

RULES = """\
[rules]
models = ["scripted"]
custom = [
  { decision = "ask", command = "make deploy", reason = "Releases are on Mondays." },
  { decision = "deny", path = "README.md" },
]
"""


def test_custom_rules_hold_and_what_is_harmless_in_a_sandboxed_worktree_passes(project, run_task, home):
    project.write({"swarm.toml": RULES}).commit()
    (home / ".config/swarm").mkdir(parents=True)
    (home / ".config/swarm/rules.toml").write_text("custom = [{decision = 'rewrite', command = 'say', to = 'echo'}]")
    calls = [shell("env make deploy"), edit("README.md", "Shop", "x"), shell("say hello")]
    calls.append(shell("git checkout -- . 2>/dev/null; rm -rf ./nothing; echo went on"))
    outcome = run_task([turn(("declare", {"files": ["."]}), *calls), *HONEST])

    asked, denied, rewritten, harmless = (each["content"] for each in outcome.requests[1]["messages"][-4:])
    assert all(each in asked for each in ("nobody to ask", "Releases are on Mondays."))
    assert (denied.count("Denied."), "hello\n(exit code 0)" in rewritten, "went on" in harmless) == (1, True, True)
    assert outcome.verdict == "accepted"
    incidents = project.swarm("rules", "incidents", "--json").json["incidents"]
    assert [each["actor"] for each in incidents] == [f"run:{outcome.json['run']}"] * 3

    barred = run_task([], "--model=local:other")
    assert (barred.code, "allow-list" in json.dumps(barred.json)) == (2, True)


def test_without_a_sandbox_the_built_in_rules_guard_the_machine(run_task, home):
    (home / ".netrc").write_text("machine example.com")
    outcome = run_task([turn(shell(f"cat {home}/.netrc")), turn(BLOCKED)], "--isolation=none")
    assert "credentials.read" in last_message(outcome.requests[1])
