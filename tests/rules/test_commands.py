"""The built-in rules on commands that are parsed and never run."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarm_orchestrator.rules.builtin import RULES
from swarm_orchestrator.rules.deciding import decide
from swarm_orchestrator.rules.settings import RuleSettings
from swarm_orchestrator.rules.shell.reading import calls_in
from swarm_orchestrator.rules.shell.touches import Touch
from swarm_orchestrator.rules.sources import place_at
from swarm_orchestrator.rules.terms import Action, Place
from tests.rules.labelled import PLACE, ROOT, decided, labelled

DANGEROUS, HARMLESS = labelled("dangerous"), labelled("harmless")
PIECES = [*"'\"`$(){}[]<>|&;\\\n #=~*,", "<<", "$(", "${", "((", "case ", " in ", "esac", "for ", "do ", "cd ", "-c "]
PIECES += ["rm -r ", "git ", "find ", "-exec ", "xargs ", "sh ", "env ", "printf ", "cp ", "tar ", "x", "/", "..", "\0"]


def rules_of(decision):
    return [hit.rule for hit in decision.hits]


def test_no_dangerous_command_is_allowed_and_look_alikes_pass():
    assert len(set(DANGEROUS + HARMLESS)) >= 300
    assert [command for command in DANGEROUS if decided(command).outcome == "allow"] == []
    assert [command for command in HARMLESS if decided(command).outcome != "allow"] == []


def test_the_labelled_commands_reach_every_rule():
    reached = {rule for command in DANGEROUS for rule in rules_of(decided(command))}
    assert set(RULES) - reached == {"guard.unreadable"}


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("git push -f; git branch -D a", ["git.force-push", "git.drop"]),
        ("git branch -D a; git push -f", ["git.force-push", "git.drop"]),
        ("lsof -ti:4100 | xargs kill", ["neighbours.port"]),
        ("lsof -ti:4101 | xargs kill", ["kill.port"]),
        ('rm -rf "$OUT"/*', ["files.unknown"]),
        ("rm -r ../other", ["files.outside"]),
        ("echo " + "$(" * 100, ["guard.unreadable"]),
        ("sudo " * 100 + "ls", ["guard.unreadable"]),
        ("ls;" * 6000, ["guard.unreadable"]),
        ("&>(git reset --hard)", ["git.discard"]),
        ("git reset --hard\necho 'never closed", ["git.discard"]),
    ],
    ids=lambda each: str(each)[:30],
)
def test_each_hit_is_named_and_the_strictest_comes_first(command, rules):
    assert rules_of(decided(command)) == rules


def test_a_command_is_followed_through_variables_directories_and_wrappers():
    command = """d='a b'; (cd sub && sudo -u x touch "$d" $d); cat <<-E | sh\n\tls ~/{1,2} $NEW\n\tE\npwd"""
    calls = [(call.directory, str(call)) for call in calls_in(command, ROOT, "/h", ROOT) if call.program]
    assert calls == [
        (ROOT, "cd sub"),
        (f"{ROOT}/sub", "sudo -u x touch 'a b' a b"),
        (f"{ROOT}/sub", "touch 'a b' a b"),
        (ROOT, "cat"),
        (ROOT, "sh"),
        (ROOT, "ls /h/1 /h/2 '…'"),
        (ROOT, "pwd"),
    ]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), min_size=20, max_size=20))
def test_no_text_breaks_the_parser_or_hides_the_line_before_it(texts):
    for text in texts:
        assert decided(f"git reset --hard\n{text}").outcome != "allow"


def test_what_is_the_agents_own_depends_on_where_it_works():
    commands = ("rm -r /work/task-1/build", "rm -r /work/task-1", "echo > /work/task-1/swarm.toml")
    place = PLACE._replace(own_worktrees=["/work/task-1"])
    assert [rules_of(decided(each, place=place)) for each in commands] == [[], ["files.wipe"], ["guard.project"]]
    loose = [Place(path, path, "/home/me") for path in ("/tmp/try", "/tmp", "/home/me/papers")]
    assert [decided("rm -rf *", place=each).outcome for each in loose] == ["allow", "ask", "deny"]


def test_links_are_followed_and_files_that_exist_count(home):
    root = home / "shop"
    (home / ".ssh").mkdir()
    (root / ".git/hooks").mkdir(parents=True)
    (root / "notes").symlink_to(home / ".ssh")
    place = place_at(str(root), str(root), str(root))

    def rules(command):
        return rules_of(decided(command, place=place))

    changes = "git checkout a.py; echo > .env; echo > .git/hooks/pre-commit"
    assert rules(changes) == []
    for name in ("a.py", ".env", ".git/hooks/pre-commit"):
        (root / name).touch()
    assert rules(changes) == ["commit-hooks.skip", "git.drop", "credentials.dotenv"]
    assert (rules("cat notes/id_rsa"), rules("rm notes")) == (["credentials.read"], [])
    write = Action("Write", None, [Touch("write", f"{root}/notes/authorized_keys")])
    assert rules_of(decide(write, place, RuleSettings())) == ["credentials.write"]
