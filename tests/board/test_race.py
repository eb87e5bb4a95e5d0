import json
import subprocess
import sys
from collections import Counter

from swarm_orchestrator.board import asks, events, tasks
from swarm_orchestrator.store.database import database_file, open_database

PROCESSES, TASKS = 16, 20
RACER = f"""
import json, sys
from swarm_orchestrator.board import asks, events, leases, tasks
from swarm_orchestrator.store.database import open_database

name, won, heard = sys.argv[1], [], []
print(flush=True)
sys.stdin.readline()
for number in range({TASKS}):
    with open_database() as database:
        with database.transaction():
            task = tasks.from_source(database, "/r", str(number))
            task = task or tasks.add(database, "/r", "A", name, source=str(number))
        try:
            won.append(tasks.claim(database, task.id, name).id)
        except leases.Held:
            pass
        events.record(database, "raced", {{}}, actor=name)
        asks.open_ask(database, "message", "person", "Once", recipient="shared", key=str(number))
        heard += [each.id for each in asks.deliver(database, "shared")]
print(json.dumps([won, heard]))
"""


def test_sixteen_processes_racing_from_first_use_make_one_holder_each_and_lose_no_event():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = {f"a{n}": subprocess.Popen([sys.executable, "-c", RACER, f"a{n}"], **pipes) for n in range(PROCESSES)}
    for racer in racers.values():
        racer.stdout.readline()
    assert not database_file().exists()
    for racer in racers.values():
        print(file=racer.stdin, flush=True)
    told = {name: json.loads(racer.communicate(timeout=120)[0]) for name, racer in racers.items()}

    with open_database() as database:
        holders = sorted((each.id, each.holder) for each in tasks.listed(database))
        kinds = Counter(each.kind for each in events.after(database, 0, limit=10_000))
        assert asks.waiting(database) == []
    assert sorted((id, name) for name, (won, _) in told.items() for id in won) == holders and len(holders) == TASKS
    assert sorted(id for _, heard in told.values() for id in heard) == list(range(1, TASKS + 1))
    once_each = ("task.added", "task.claimed", "lease.acquired", "ask.opened", "ask.delivered")
    assert kinds == {"raced": PROCESSES * TASKS, **dict.fromkeys(once_each, TASKS)}
