"""Each built-in workflow, from the command to the verified bundle."""

import json
from pathlib import Path

from tests.goal.notes import statuses
from tests.goal.test_planner import planned, submit
from tests.review.forge import PROJECT, REMOTE, WEB, forge
from tests.review.records import call
from tests.support.projects import BUG, FIX, RED_TEST, Project, finish, shop, start_swarm
from tests.support.turns import DECLARE, edit, shell, turn
from tests.workflows.cast import APPROVES, Cast, blocked, done, writes

LAST_TEST = '    assert label(1250) == "$12.50"\n'


def answer_when_asked(process, *answer):
    line = next(each for each in map(bytes.decode, process.stderr) if "waiting for you" in each)
    assert call("answer", line.split("swarm answer ")[1].split()[0], *answer).code == 0


def test_spec_takes_a_vague_request_through_every_role(notes):
    cast = Cast(
        product=[
            turn(done("SPEC ONE")),
            turn(done("SPEC TWO")),
            turn(("ask", {"question": "Which hue?"})),
            turn(done("Teal.")),
        ],
        challenger=[turn(blocked("Say what a note is.")), APPROVES],
        architect=[APPROVES],
        planner=[submit(planned("a") | {"frontend": True}, planned("b", ["a"]))],
        designer=[turn(done("UI SKETCH"))],
        design_reviewer=[APPROVES],
        engineer=[
            turn(("ask", {"question": "What colour?"})),
            writes("a.txt", "HIDDEN FIRST", "AUTHOR'S WORDS"),
            writes("a.txt", "HIDDEN SECOND"),
            writes("b.txt", "b"),
            writes("c.txt", "c"),
        ],
        reviewer=[turn(blocked("a.txt:1 is rude.")), APPROVES, APPROVES, turn(blocked("b.txt needs a c.")), APPROVES],
        qa=[
            turn(shell("cat a.txt; git log -p --all")),
            writes("a-acceptance.txt", "ok"),
            turn(done("Nothing to test.")),
        ],
    )
    with cast:
        flags = *cast.flags, "--review-model", "local:other"
        process = start_swarm("run", "--workflow", "spec", "Nicer notes", *flags, cwd=notes.root)
        answer_when_asked(process, "Sea green")
        outcome = finish(process)

    assert (outcome.verdict, notes.verified(outcome)["verdict"]) == ("accepted", "accepted")
    assert statuses(outcome) == {
        **dict.fromkeys(("spec", "plan", "design", "gates"), "done"),
        **dict.fromkeys(("a", "a-qa", "b", "goal-repair-1"), "landed"),
        "b-qa": "skipped",
    }
    assert notes.file(outcome, "a.txt") == "HIDDEN SECOND"
    heard = cast.heard
    assert all("SPEC TWO" in heard[role][0] for role in ("architect", "planner", "designer", "engineer", "qa"))
    assert (
        "UI SKETCH" in heard["engineer"][0] and "Sea green" in heard["product"][-1] and "Teal." in heard["engineer"][1]
    )
    assert "No such file" in heard["qa"][1] and not any(secret in heard["qa"][1] for secret in ("HIDDEN", "AUTHOR'S"))
    assert "is rude" in heard["engineer"][2] and "needs a c" in heard["engineer"][4]
    assert (cast.models_of["reviewer"], cast.models_of["engineer"]) == ({"m", "other"}, {"m"})
    summary = Path(outcome.json["notes"])
    assert "SPEC TWO" in summary.read_text() and "(outputs/spec.challenger-1.md)" in summary.read_text()
    assert (summary.parent / "outputs/spec.product-1.md").read_text() == "SPEC ONE\n"
    assert "SPEC TWO" not in (Path(outcome.json["bundle"]) / "journal.jsonl").read_text()


def test_spec_starts_a_project_in_an_empty_repository_from_the_users_own_specification(tmp_path):
    project = Project(tmp_path / "new")
    (tmp_path / "spec.md").write_bytes("\ufeff# Two notes\r\n\r\nMY OWN SPEC\r\n".encode())
    cast = Cast(
        planner=[submit(planned("a", files=["a.txt", "b.txt"]))],
        engineer=[turn(shell("touch a.txt"), done()), turn(shell("touch b.txt"), done())],
        reviewer=[APPROVES],
        qa=[turn(done("Nothing to test."))],
    )
    with cast:
        verifying = "--verify-test", "test -e a.txt", "--verify-build", "test -e b.txt"
        outcome = project.swarm("run", "--workflow", "spec", "--plan", "../spec.md", *verifying, *cast.flags)

    assert (outcome.verdict, outcome.json["branch"], statuses(outcome)["design"]) == (
        "accepted",
        "swarm/two-notes",
        "skipped",
    )
    assert "MY OWN SPEC" in cast.heard["planner"][0] and "has to pass" in cast.heard["engineer"][1]
    assert project.git("ls-tree", "--name-only", "swarm/two-notes").split() == ["a.txt", "b.txt"]
    assert project.git("branch", "--format=%(refname:short)") == "swarm/two-notes"


def test_bug_shows_a_test_failing_and_does_not_let_the_fix_rewrite_it(tmp_path):
    project, tests = shop(tmp_path / "shop"), "tests/test_prices.py"
    passing = RED_TEST.replace("1205", "1215").replace("12.05", "12.15")
    cast = Cast(
        reproducer=[
            turn(DECLARE, edit(tests, LAST_TEST, LAST_TEST + passing), done()),
            turn(edit(tests, passing, RED_TEST), done("Cents are not padded.")),
        ],
        engineer=[
            turn(DECLARE, edit(tests, RED_TEST, ""), done()),
            turn(shell(f"git show HEAD:{tests} > {tests}"), edit("shop/prices.py", BUG, FIX), done()),
        ],
    )
    with cast:
        outcome = project.swarm("run", "--workflow", "bug", "Five cents shows as .5", "--no-mutation", *cast.flags)

    assert (outcome.verdict, outcome.json["findings"]) == ("accepted", [])
    assert "No new test fails" in cast.heard["reproducer"][1] and "gives up tests" in cast.heard["engineer"][1]
    assert [each["failsOnBase"] for each in outcome.json["tests"]["added"]] == [True]
    subjects = project.git("log", "--reverse", "--format=%s", f"main..{outcome.json['branch']}").splitlines()
    assert subjects == ["Add a test that shows the bug", "Five cents shows as .5"]
    assert project.swarm("verify", outcome.json["bundle"]).code == 0


def test_a_testers_tests_must_run_and_a_failing_one_gets_a_repair(tmp_path):
    project, test = shop(tmp_path / "shop"), "from shop.prices import label\n" + RED_TEST
    project.write({"plan.toml": 'goal = "Pad"\n[[task]]\nid = "pad"\nprompt = "Pad."\nfiles = ["NOTES.md"]\n'})
    cast = Cast(
        engineer=[writes("NOTES.md", "Padded."), turn(DECLARE, edit("shop/prices.py", BUG, FIX), done())],
        reviewer=[APPROVES, APPROVES],
        qa=[
            turn(("write", {"path": "tests/acceptance.py", "content": test}), done()),
            turn(("move", {"path": "tests/acceptance.py", "to": "tests/test_acceptance.py"}), done()),
        ],
    )
    with cast:
        outcome = project.swarm("run", "--workflow", "spec", "--plan", "plan.toml", "--no-mutation", *cast.flags)

    assert (outcome.verdict, FIX in project.git("show", f"{outcome.json['branch']}:shop/prices.py")) == (
        "accepted",
        True,
    )
    assert "ran no new test" in cast.heard["qa"][1] and "without sight of the code" in cast.heard["engineer"][1]


def test_feature_plans_and_builds_and_an_objection_that_stands_needs_review(notes):
    cast = Cast(
        planner=[submit(planned("a"), planned("b", ["a"]))],
        engineer=[writes("a.txt", "a"), writes("b.txt", "b"), *[turn(blocked("The reviewer is wrong."))] * 2],
        reviewer=[turn(blocked("b.txt:1 says too little."))],
    )
    with cast:
        outcome = notes.swarm("run", "--workflow", "feature", "Write a and b", *cast.flags)
        notes.swarm("revise", outcome.json["run"], "Do as the reviewer says")

    assert "says too little" in cast.heard["engineer"][-1] and "still to do" not in cast.heard["engineer"][-1]
    assert (outcome.code, notes.verified(outcome)["verdict"], len(notes.subjects(outcome))) == (3, "needs-review", 2)
    assert (outcome.finding("objection")["path"], outcome.finding("objection")["detail"]) == (
        "b.txt",
        "b.txt:1 says too little.",
    )


def test_verify_repairs_the_users_change_on_a_branch_and_leaves_their_files_alone(notes):
    assert "nothing to verify" in notes.swarm("run", "--workflow", "verify", "--agent", "cmd:true").err
    notes.write({"mine.txt": "BROKEN\n"})
    with Cast(engineer=[writes("mine.txt", "mended")], reviewer=[APPROVES]) as cast:
        outcome = notes.swarm("run", "--workflow", "verify", *cast.flags)

    assert (notes.verified(outcome)["verdict"], notes.subjects(outcome)[0]) == ("accepted", "Your change")
    assert (notes.file(outcome, "mine.txt"), notes.read("mine.txt")) == ("mended", "BROKEN\n")


def test_ship_ends_in_a_pull_request_and_spends_nothing_if_it_could_not(notes, home, tool):
    tool("gh")
    with forge(home) as (environment, opened), Cast(engineer=[writes("a.txt", "a")], reviewer=[APPROVES]) as cast:
        ship = "run", "--workflow", "ship", "Write a", *cast.flags
        assert ("no remote" in notes.swarm(*ship, env=environment).err, cast.requests) == (True, [])
        notes.git("clone", "--bare", ".", home / f"{PROJECT}.git")
        notes.git("remote", "add", "origin", REMOTE)
        outcome = notes.swarm(*ship, env=environment)

    assert (outcome.code, outcome.json["pullRequest"]) == (0, f"{WEB}/pull/8")
    assert [each[:3] for each in opened] == [("swarm/write-a", "main", "Write a")]
    assert json.loads(call("runs", "show", outcome.json["run"], "--json").out)["result"]["pullRequest"]
