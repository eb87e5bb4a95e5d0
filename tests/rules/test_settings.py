"""Custom rules, profiles, and who may loosen what."""

import subprocess
import tomllib

import pytest

from swarm_orchestrator.rules.deciding import decide
from swarm_orchestrator.rules.sources import load_rules, place_at, user_file
from swarm_orchestrator.rules.terms import Action
from tests.rules.labelled import PLACE, decided

POLICY = """\
locked = ["builtin.git", "models"]
models = ["claude-*", "gpt-5*"]
builtin = { kill = "ask", git.drop = "deny" }
custom = [{ id = "prod", decision = "deny", command = "deploy prod" }]
"""


def settings(user="", repository=""):
    user_file().parent.mkdir(parents=True, exist_ok=True)
    user_file().write_text(user)
    return load_rules(tomllib.loads(repository))


def outcomes(rules, *commands):
    return " ".join(decided(command, rules).outcome for command in commands)


def custom(*rules):
    return "".join("[[custom]]\n" + "".join(f"{key} = {value!r}\n" for key, value in each.items()) for each in rules)


def test_custom_rules_match_parsed_commands_paths_and_tools():
    rules = settings(
        custom(
            {"decision": "deny", "command": "make deploy*"},
            {"decision": "ask", "path": "db/migrations/**"},
            {"decision": "deny", "path": "*.pem", "access": "any"},
            {"decision": "deny", "tool": "mcp__mail__*"},
            {"decision": "deny", "command": "ls", "repository": "/elsewhere"},
        )
    )
    assert outcomes(rules, "sudo make -j2 deploy-eu", "echo make deploy", "make test", "ls") == "deny allow allow allow"
    assert outcomes(rules, "cd db; touch migrations/1", "rm -r db", "cat db/migrations/1") == "ask ask allow"
    assert outcomes(rules, "cat a/b.pem", "cat a/b.pem.md") == "deny allow"
    assert [decide(Action(tool), PLACE, rules).outcome for tool in ("mcp__mail__send", "Read")] == ["deny", "allow"]


def test_an_exception_lifts_only_what_it_names():
    rules = settings(custom({"decision": "allow", "command": "git push -f origin mine", "lifts": "git.force-push"}))
    commands = ("", " main", "; git push -f", " > ~/.bashrc")
    assert outcomes(rules, *(f"git push -f origin mine{more}" for more in commands)) == "allow deny deny ask"


def test_an_exception_for_a_path_covers_what_lies_below_only_if_it_says_so():
    rules = settings(custom(*({"decision": "allow", "path": each} for each in ("~/old", "~/builds/**"))))
    assert outcomes(rules, "rm -r ~/old", "rm -r ~/old/a", "rm -r ~/builds/a") == "allow ask allow"


def test_linked_and_moved_settings_are_guarded_and_a_broken_link_is_a_mistake(home, monkeypatch):
    user_file().parent.mkdir(parents=True)
    user_file().symlink_to(home / "dotfiles/rules")
    assert "nor a link to one" in decided("ls", load_rules({})).reason
    monkeypatch.setenv("CODEX_HOME", str(home / "work"))
    place = place_at(*[str(home / "dotfiles")] * 3)
    commands = ("echo > rules", "rm ~/work/hooks.json", "echo > vimrc")
    assert [decided(each, place=place).outcome for each in commands] == ["deny", "deny", "allow"]


def test_a_rewrite_changes_only_the_command_itself_and_must_pass_the_rules():
    rules = settings(
        custom(
            {"decision": "rewrite", "command": "pip install", "to": "uv pip install"},
            {"decision": "rewrite", "command": "git push --force", "to": "git push --force-with-lease"},
        )
    )
    rewritten = decided("echo 'pip install' && sudo pip  install 'a b' | tail; x=$(pip install c)", rules).rewritten
    assert rewritten == "echo 'pip install' && sudo uv pip install 'a b' | tail; x=$(uv pip install c)"
    assert outcomes(rules, "git push --force origin mine", "git push --force origin main") == "rewrite deny"
    assert "Write this with `uv pip install`" in decided("sh -c 'pip install a'", rules).reason


def test_profiles():
    looking = ["git log | head", "grep -r x . 2>/dev/null", "find . -name a -exec cat {} +", "git branch -a"]
    running = ["pytest -q", "echo > /tmp/a", "ruff format --check", "git branch new", "sh x.sh"]
    editing = ["echo > a", "sed -i s/a/b/ a", "git commit -m a", "ruff format", "ls | xargs touch", "git stash"]
    for profile, allowed in (("read-only", looking), ("no-edit", looking + running)):
        rules = settings(f"profile = {profile!r}")
        assert [each for each in looking + running + editing if outcomes(rules, each) == "allow"] == allowed


def test_a_repository_and_the_environment_tighten_and_never_loosen(monkeypatch):
    loosening = custom(
        {"decision": "allow", "command": "git *"}, {"decision": "rewrite", "command": "ls", "to": "make own"}
    )
    repository = f'models = ["*"]\nprofile = "standard"\nbuiltin = {{ git = "allow", kill = "deny" }}\n{loosening}'
    user = f'models = ["a"]\nbuiltin.kill = "allow"\n{custom({"decision": "allow", "command": "pkill x"})}'
    rules = settings(user, repository)
    assert outcomes(rules, "git reset --hard", "ls", "pkill x", "fuser -k 1/tcp") == "deny allow deny deny"
    assert (rules.allows_model("a"), rules.allows_model("b")) == (True, False)
    assert outcomes(settings(user), "pkill y") == "allow"
    monkeypatch.setenv("SWARM_PROFILE", "no-edit")
    assert (settings().profile, settings('profile = "read-only"', repository).profile) == ("no-edit", "read-only")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("profil = 'no-edit'", "Did you mean `profile`?"),
        ("profile = 'none'", "Use one of standard, no-edit, read-only"),
        ("builtin.git.discrad = 'ask'", "Did you mean `builtin.git.discard`?"),
        ("models = 'a'", "must be a list"),
        ("locked = []", "unknown key `locked`"),
        ("[[custom]]\ndecision = 'deny'", "exactly one of"),
        ("[[custom]]\ndecision = 'rewrite'\ncommand = 'a'", "must have `command` and `to`"),
        ("[[custom", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_and_nothing_goes_on_unasked(text, words):
    rules = settings(text)
    assert outcomes(rules, "cat a", "make", "git reset --hard") == "ask ask deny"
    assert words in decided("make", rules).reason


def test_a_signed_policy_locks_keys_and_fails_closed(home, tool):
    directory = user_file().parent
    directory.mkdir(parents=True)
    policy = directory / "policy.toml"

    def sign(key, namespace="swarm-policy"):
        if not (home / key).exists():
            subprocess.run([tool("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", home / key], check=True)
        (directory / "policy.toml.sig").unlink(missing_ok=True)
        subprocess.run([tool("ssh-keygen"), "-q", "-Y", "sign", "-n", namespace, "-f", home / key, policy], check=True)

    def fault():
        assert outcomes(settings(), "cat a", "make") == "deny deny"
        return settings().faults[0].reason

    policy.write_text(POLICY)
    sign("admin")
    (directory / "policy.signers").write_text(f"admin@example.com {(home / 'admin.pub').read_text()}")
    exceptions = custom({"decision": "allow", "command": "git *"}, {"decision": "allow", "command": "deploy *"})
    rules = settings(f'models = ["claude-*", "o9"]\nbuiltin = {{ git = "allow", kill = "allow" }}\n{exceptions}')
    assert outcomes(rules, "git branch -D a", "deploy prod", "pkill a", "make") == "deny deny allow allow"
    assert [rules.allows_model(each) for each in ("anthropic:claude-x", "gpt-5", "o9")] == [True, False, False]

    policy.write_text(POLICY.replace("deny", "ask"))
    assert "signature does not hold" in fault()
    sign("stranger")
    assert "does not list" in fault()
    sign("admin", "git")
    assert "signature does not hold" in fault()
    policy.unlink()
    assert "needs" in fault()
