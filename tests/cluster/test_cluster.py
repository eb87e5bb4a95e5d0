"""Judging on a real cluster. Starting one is slow, so each test follows one through several events."""

import json
import signal
import socket
import ssl
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.cluster.farm import Farm, make_certificates
from tests.goal.notes import Notes, task
from tests.support.projects import BUG, FIX, Project, buggy_shop, finish, start_swarm
from tests.support.waiting import eventually

FEES = "".join(
    f"def fee{n}(cents):\n    total = cents * {n + 2} + 1\n    return total - 3 if cents > 10 else total\n\n\n"
    for n in range(4)
)
FEE_TESTS = "from shop import fees\n" + "".join(
    f"\n\ndef test_fee{n}():\n    assert fees.fee{n}(10) == {10 * (n + 2) + 1}\n"
    + f"    assert fees.fee{n}(11) == {11 * (n + 2) - 2}\n" * bool(n)
    for n in range(4)
)
SECRET, WORKERS_SECRET = "client-only-0c81d2f7a9e3", "worker-only-7be2a41c90d5"


def events(result, kind):
    lines = Path(result["bundle"], "journal.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if event["type"] == kind]


def machines(result):
    return {event["gate"]: event.get("machine") for event in events(result, "gate.measured")}


def substance(result):
    findings = [(each["kind"], each["severity"], each["path"], each["line"]) for each in result["findings"]]
    gates = [(each["name"], each["status"], each["bond"]) for each in result["gates"]]
    return result["verdict"], result["answers"], findings, gates, result["mutants"], result["tests"]


def are_gone(processes):
    def is_gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(is_gone, processes))


def settings(home, text):
    (home / ".config/swarm").mkdir(parents=True, exist_ok=True)
    (home / ".config/swarm/config.toml").write_text(text)


def test_over_tls_workers_share_the_mutants_and_one_that_is_killed_changes_nothing(tmp_path, home, tool):
    tool("openssl")
    project = buggy_shop(tmp_path / "shop").replace("shop/prices.py", BUG, FIX)
    project.write({"shop/fees.py": FEES, "tests/test_fees.py": FEE_TESTS})
    settings(home, "[mutants]\nseconds = 120\n")
    local = project.swarm("gates", "--json").json
    assert local["verdict"] == "accepted" and local["mutants"]["survived"] and local["mutants"]["killed"] > 15

    with closing(Farm(tmp_path, make_certificates(tmp_path / "certificates"))) as farm:
        farm.hire("one", "two", "three")
        client = start_swarm("gates", "--json", *farm.flags, cwd=project.root)
        name, commands = farm.running("run_tests.py")
        victim = farm.workers[name]
        commands += victim.process.children(recursive=True)
        scratch = Path(victim.commands("janitor")[0].cmdline()[-1])
        assert victim.job_files() and scratch.exists()
        victim.process.kill()
        remote = finish(client).json

        assert substance(remote) == substance(local)
        suite = next(each for each in events(remote, "gate.measured") if each["gate"] == "tests")
        survivors = farm.workers.keys() - {name}
        assert {suite["machine"], *suite["helpers"]} == survivors and all(suite["helpers"].values())
        assert {each.get("machine") for each in events(remote, "sandbox.tested")} == survivors
        assert machines(remote)["secrets"] is None
        assert project.swarm("verify", remote["bundle"]).code == 0
        eventually(lambda: are_gone(commands))
        assert not scratch.exists()
        for worker in farm.workers.values():
            assert not worker.job_files() and not list(worker.home.rglob("signing-key*"))

        anonymous = ssl.create_default_context(cafile=farm.certificates / "ca.pem")
        anonymous.check_hostname, anonymous.verify_flags = False, ssl.VERIFY_DEFAULT
        for server in (farm.scheduler, farm.workers[min(survivors)]):
            (only_port,) = server.ports()
            with anonymous.wrap_socket(socket.create_connection(only_port, 30)) as link, pytest.raises(ssl.SSLError):
                link.recv(1)


def test_a_cluster_through_its_life(tmp_path, home):
    project = Project(tmp_path / "notes", {"list.txt": "one\n"})
    for name, text in {"good": "two\n", "broken": "BROKEN\n"}.items():
        (tmp_path / f"{name}.diff").write_text(project.write({"list.txt": text}).git("diff") + "\n")
    good = ("ci", "--json", "--patch", tmp_path / "good.diff")
    settings(home, "cluster_wait_seconds = 5\n")

    with closing(Farm(tmp_path)) as farm:
        empty = project.swarm(*good, *farm.flags)
        assert empty.code == 4 and "has had no worker for 5 seconds" in empty.err

        old = farm.hire("old", prelude="import swarm_orchestrator; swarm_orchestrator.__version__ = '0.0.1'")
        outdated = project.swarm(*good, *farm.flags)
        assert outdated.code == 4 and "old runs Swarm 0.0.1" in outdated.err

        settings(home, '[gates.tests]\ncommand = "echo $MY_TOKEN $ITS_TOKEN; ! grep BROKEN list.txt"\n')
        worker = farm.hire("new", env={"ITS_TOKEN": WORKERS_SECRET, "NAP": "600"})
        assert [port.ip for server in (farm.scheduler, worker) for port in server.ports()] == ["127.0.0.1"] * 2
        allowed = ("--allow-env", "MY_TOKEN", "--allow-env", "ITS_TOKEN", "--oracle", "grep two list.txt")
        batch = project.swarm("ci", "--json", "--patches", tmp_path, *allowed, *farm.flags, env={"MY_TOKEN": SECRET})
        broken, accepted = (each["result"] for each in batch.json["patches"])
        assert (batch.code, broken["verdict"], accepted["verdict"]) == (1, "refused", "accepted")
        assert accepted["answers"]["task"] == "accepted"
        assert machines(accepted)["tests"] == machines(accepted)["oracle"] == "new"
        outputs = [each.read_text() for each in Path(accepted["bundle"], "blobs").iterdir()]
        # Had the client's value arrived, two would be hidden.
        assert sum(each.lower().count("redacted") for each in outputs) == 1 and WORKERS_SECRET not in "".join(outputs)
        assert "job" not in old.log and old.stop() == 0

        sent = worker.log.count("started")
        project.write({"key.txt": SECRET})
        withheld = project.swarm("gates", "--json", *farm.flags, env={"MY_TOKEN": SECRET})
        assert withheld.code == 1 and [each["kind"] for each in withheld.json["findings"]] == ["secret"]
        assert project.write({"key.txt": None, ".env": "PIN=1234\n"}).swarm("gates", *farm.flags).code == 4
        assert worker.log.count("started") == sent
        project.write({".env": None})

        lacking = project.swarm(*good, "--gate", "tests=no-such-toolchain test", "--isolation", "none", *farm.flags)
        assert lacking.code == 4 and "On the worker new" in lacking.json["causes"][0]
        assert lacking.json["answers"]["executionTrust"] == "restricted"

        exposed = project.swarm(*good, "--allow-network", *farm.flags)
        assert exposed.code == 4 and "could reach the scheduler" in exposed.out + exposed.err

        client = start_swarm(*good, "--gate", "tests=sleep 600", *farm.flags, cwd=project.root)
        _, commands = farm.running("sleep 600")
        client.send_signal(signal.SIGINT)
        assert finish(client).code == 130
        eventually(lambda: are_gone(commands) and not worker.job_files())

        settings(home, "cluster_wait_seconds = 5\n")
        notes = Notes(tmp_path / "goal")
        # Only a worker has this variable, and only the second task's check waits.
        waiting = ("--gate", "waiting=test ! -e second.txt || sleep ${NAP:-0}", "--allow-env", "NAP")
        plan = notes.flags({}, task("first"), task("second", needs=["first"]))
        client = start_swarm(*plan, *waiting, *farm.flags, cwd=notes.root)
        _, commands = farm.running("sleep 600")
        farm.scheduler.process.kill()
        lost = finish(client)
        assert lost.code == 4 and f"The scheduler at {farm.address} does not answer" in lost.json["causes"][0]
        assert worker.process.wait(60) == 4 and "has gone" in worker.log
        assert are_gone(commands) and not list(worker.home.glob("**/swarm/cluster/*"))

    resumed = notes.swarm("resume", "--json", "--cluster", "").json
    measured = [each.get("machine") for each in events(resumed, "gate.measured") if each["gate"] == "tests"]
    assert resumed["verdict"] == "accepted" and measured[0] == "new" and measured[-1] is None
    assert len(events(resumed, "agent.started")) == 2
