"""`python -m benchmarks.ui`: the control centre under a large fleet and a long history, as Chromium sees it."""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, quantiles

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.tables import table, targets
from benchmarks.timing import busy_cores, cleared_environment
from swarm_orchestrator.base.repeating import repeating
from swarm_orchestrator.board import agents, asks, events, incidents, tasks, usage
from swarm_orchestrator.operations.demo import sample_repository
from swarm_orchestrator.rules.terms import Hit
from swarm_orchestrator.store.database import Database, open_database

REPOSITORIES, DAYS, TASKS, INCIDENTS, CALLS_A_DAY = 5, 30, 500, 200, 4
# The last repository has no events, which is the worst case for a filter.
VIEWS = (
    *("/", "/inbox", "/board", "/tasks/1", "/runs", "/runs/{run}?tab=steps", "/terminals", "/agents/{agent}"),
    *("/timeline", "/timeline?repository={quiet}", "/timeline?actor={agent}&kind=rule.hit", "/incidents", "/rules"),
    *("/search?q=orders", "/reports", "/reports?by=task", "/reports?name=waiting", "/reports?name=audit"),
)
SWARM = (sys.executable, "-P", "-m", "swarm_orchestrator")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Each resolves at the first frame that has the new content.
VISIT = """address => new Promise(done => {
    const start = performance.now();
    import("/static/live.js").then(live => live.go(address))
        .then(() => requestAnimationFrame(() => setTimeout(() => done(performance.now() - start))));
})"""
WATCH = """words => { window.shownAt = new Promise(done => {
    const view = document.getElementById("view"), observer = new MutationObserver(() => {
        if (view.textContent.includes(words)) observer.disconnect(), requestAnimationFrame(() => done(Date.now()));
    });
    observer.observe(view, { subtree: true, childList: true, characterData: true });
}) }"""
DISPATCH = """repository => fetch("/api/dispatch", {
    method: "POST", headers: { Authorization: `Bearer ${localStorage.token}` }, body: JSON.stringify({ repository }),
}).then(response => response.text())"""
METHOD = """\
Each agent is a live process, and stores an event a second while views and events are timed. An event's time runs from
before another process stores a request to the first frame in which the Fleet view shows it. A view's time runs from
following its link to its first frame. Idle is with the agents alive but silent, the watchers ticking and the Fleet
view open, after every view has been visited and a dispatch tried.
The browser and the agents share the machine with the server."""


def fill(database: Database, roots: Sequence[str], pids: Sequence[int], count: int) -> list[agents.Agent]:
    now, fleet = time.time(), []
    for number, pid in enumerate(pids):
        root = roots[number % (len(roots) - 1)]
        fleet.append(agents.seen(database, "claude", f"{number:06}", "working", repository=root, pid=pid, model="m"))
    kinds = ["tool.asked", "tool.done"] * 49 + ["agent.prompted", "agent.stopped"]
    rows = (
        (now - DAYS * 86_400 * (1 - n / count), kind, agent.name, agent.repository, json.dumps(_call(n)))
        for n in range(count)
        for agent, kind in [(fleet[n % len(fleet)], "agent.waiting" if n % 997 == 0 else kinds[n // 7 % len(kinds)])]
    )
    database.using(events.SCHEMA).executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, NULL, ?)", rows)
    for number in range(TASKS):
        agent = fleet[number % len(fleet)]
        task = tasks.add(database, agent.repository or "", f"Change number {number} to the orders", "person")
        if number < len(fleet):
            tasks.claim(database, task.id, agent.name)
            spent = (now - 86_400 * n / CALLS_A_DAY for n in range(DAYS * CALLS_A_DAY))
            facts = agent.program, agent.session, "m", usage.Tokens(50_000, 500), 90_000, agent.repository, task.id
            usage.add(database, [usage.Call(f"{number} {at}", at, *facts) for at in spent])
            usage.note_context(database, agent.program, agent.session, usage.Context(now, "m", 50_000, 200_000))
        elif number % 4:
            tasks.move(database, task.id, "done", "person", verdict="accepted")
        if number < INCIDENTS:
            hit = Hit("git.drop", "ask", "This drops a stash.", "command", "git stash drop")
            incidents.report(database, [hit], hit.subject, agent.name, agent.repository)
    for agent in fleet[:5]:
        asks.open_ask(database, "permission", agent.name, "git stash drop", repository=agent.repository)
    return fleet


def _call(number: int) -> dict[str, str]:
    return {"tool": "Bash", "command": f"pytest -q tests/test_{number}.py"}


@contextmanager
def at_work(fleet: Sequence[agents.Agent]) -> Iterator[None]:
    start, count = time.monotonic(), 0

    def act() -> None:
        nonlocal count
        with open_database() as database:
            for _ in range(len(fleet)):
                agent, count = fleet[count % len(fleet)], count + 1
                time.sleep(max(0, start + count / len(fleet) - time.monotonic()))
                with database.transaction():
                    agents.seen(database, agent.program, agent.session, "working")
                    events.record(database, "tool.asked", _call(count), actor=agent.name, repository=agent.repository)

    with repeating(act, 0):
        yield


def event_times(page: Page, database: Database, sender: str, count: int) -> Iterator[float]:
    page.evaluate(VISIT, "/")
    for number in range(count):
        page.evaluate(WATCH, words := f"request number {number}.")
        time.sleep(random.uniform(0, 0.3))
        start = time.time()
        ask = asks.open_ask(database, "permission", sender, words)
        yield page.evaluate("shownAt") - start * 1000
        asks.withdraw(database, ask.id, sender)


def idle_share(server: psutil.Process, page: Page, seconds: float) -> float:
    page.wait_for_timeout(5000)
    before = sum(server.cpu_times()[:4])
    page.wait_for_timeout(seconds * 1000)
    return (sum(server.cpu_times()[:4]) - before) / seconds


def p95(times: Sequence[float]) -> float:
    return quantiles(times, n=20, method="inclusive")[-1]


def _started(stack: ExitStack, *command: str) -> subprocess.Popen[str]:
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    stack.callback(process.terminate)
    return process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, usual in {"agents": 50, "events": 1_000_000, "rounds": 20, "idle-seconds": 30}.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    given, others = parser.parse_args(), busy_cores()
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="benchmark-")))
        environment = cleared_environment(home)
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(home)
        roots = [str(sample_repository(home / f"project-{n}", {"a.txt": ""})) for n in range(REPOSITORIES)]
        pids = [_started(stack, "sleep", "3600").pid for _ in range(given.agents)]
        database = stack.enter_context(open_database())
        with database.transaction():
            fleet = fill(database, roots, pids, given.events)
        run = json.loads(subprocess.run([*SWARM, "demo", "--json"], capture_output=True, check=True).stdout)["run"]
        server = _started(stack, *SWARM, "ui", "--no-open", "--port", "0")
        chromium = stack.enter_context(sync_playwright()).chromium
        page = stack.enter_context(chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)).new_page()
        assert server.stdout
        page.goto(server.stdout.readline())
        loads: dict[str, list[float]] = {view: [] for view in VIEWS}
        with at_work(fleet):
            for view in VIEWS * given.rounds:
                loads[view].append(page.evaluate(VISIT, view.format(agent=fleet[0].name, quiet=roots[-1], run=run)))
                assert not page.title().endswith("Not shown · Swarm"), page.inner_text("#view")
                page.wait_for_timeout(random.uniform(0, 100))
            shown = list(event_times(page, database, fleet[-1].name, given.rounds * 5))
        # There is nothing to dispatch, but trying loads the server's heaviest modules.
        page.evaluate(DISPATCH, roots[-1])
        share = idle_share(process := psutil.Process(server.pid), page, given.idle_seconds)
        megabytes = process.memory_info().rss / 1e6
    timed = {f"`{view}`": times for view, times in loads.items()} | {"An event": shown}
    rows = [(name, *(f"{figure(times):.0f}" for figure in (median, p95, max))) for name, times in timed.items()]
    every_load = p95([each for times in loads.values() for each in times])
    verdicts = [
        ("An event shows, p95", "250 ms", f"{p95(shown):.0f} ms", p95(shown) <= 250),
        ("A view loads, p95", "200 ms", f"{every_load:.0f} ms", every_load <= 200),
        ("Idle share of a core", "under 1%", f"{share:.2%}", share < 0.01),
        ("Idle resident memory", "under 100 MB", f"{megabytes:.0f} MB", megabytes < 100),
    ]
    print(table(["View", "Median, ms", "p95, ms", "Slowest, ms"], rows), METHOD, targets(verdicts), sep="\n\n")
    print(f"\n{given.agents} agents, {given.events:,} events. Other work was using {others:.1f} cores at the start.")


if __name__ == "__main__":
    main()
