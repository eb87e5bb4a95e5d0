"""The control centre over plain HTTP."""

import base64
import json
import re
from pathlib import Path

import jsonschema
import psutil

from swarm_orchestrator.board import agents, asks, events, incidents, tasks, usage
from swarm_orchestrator.rules.terms import Hit
from swarm_orchestrator.store.database import open_database
from swarm_orchestrator.web import api, views
from tests.goal.notes import Notes
from tests.support.projects import swarm
from tests.support.waiting import eventually
from tests.web.server import Server

HOSTILE = '"><img src=x onerror=alert(1)>\u202e'
VIEWS = ("/", "/inbox", "/board", "/runs", "/terminals", "/timeline", "/incidents", "/rules", "/search", "/reports")
HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec_WebSocket_Version": "13",
    "Sec_WebSocket_Key": base64.b64encode(bytes(16)).decode(),
}


def test_nothing_answers_without_the_token_and_a_cookie_only_reads(tmp_path):
    routes = [(each.method, re.sub(r"{.*?}", "1", each.path)) for each in (*api.CALLS, *views.PAGES)]
    routes += [("GET", each) for each in ("/api/stream", "/api/openapi.json", "/static/app.js", "/worker.js", "/none")]
    with Server(cwd=tmp_path) as server:

        def status(path, method="GET", **headers):
            with server.open(path, method, **headers) as response:
                return response.status

        bearer, other = f"Bearer {server.token}", f"http://127.0.0.1:{server.port + 1}"
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", server.address)
        assert [each.laddr.ip for each in psutil.Process(server.process.pid).net_connections()] == ["127.0.0.1"]
        first = server.open(f"/?token={server.token}")
        cookie, _, terms = first.headers["Set-Cookie"].partition("; ")
        assert "HttpOnly" in terms and "SameSite=Strict" in terms and server.token not in cookie + first.read().decode()
        assert "default-src 'none'" in (policy := first.headers["Content-Security-Policy"]) and "unsafe" not in policy

        for method, path in routes:
            assert status(path, method) == status(f"{path}?token=%C3%A9", method, Authorization="Bearer no") == 401
            assert status(path, method, Authorization=f"Bearer {cookie.partition('=')[2]}") == 401
            assert status(path, method, Authorization=bearer, Host=f"localhost.example:{server.port}") == 403
            assert status(path, method, Authorization=bearer, Origin=other) == 403
            assert status(path, method, Cookie=cookie, Sec_Fetch_Site="same-site") == 401
            assert method == "GET" or status(path, method, Cookie=cookie, Origin=server.origin) == 401
        assert status("/", Cookie=cookie) == status("/api/fleet", Cookie=cookie) == 200
        assert status("/static/../access.py", Cookie=cookie) == 404

        path, offered = "/api/terminals/none/socket", {"Sec_WebSocket_Protocol": f"swarm, {server.token}"}
        assert status(path, **HANDSHAKE) == status(path, **HANDSHAKE, Cookie=cookie, Origin=server.origin) == 401
        assert status(path, **HANDSHAKE, **offered, Origin=other) == 403
        assert status(path, **HANDSHAKE, **offered, Origin=server.origin) == 101


def test_the_address_given_to_a_browser_works_once_and_a_taken_port_is_named(tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    browser.chmod(0o755)
    with Server(cwd=tmp_path, env={"BROWSER": str(browser)}, opens=True) as server:
        opened = eventually(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text().strip())
        first, second = (server.open(opened.removeprefix(server.origin)) for _ in range(2))
        assert server.token not in opened
        assert (first.headers["Location"], second.status) == (f"/?token={server.token}", 401)

        taken = swarm("ui", "--no-open", "--port", server.port)
        assert taken.code == 2 and f"Port {server.port} is in use" in taken.err


def test_an_agent_cannot_start_it():
    with open_database() as database:
        agents.seen(database, "claude", "abc", "working", pid=psutil.Process().pid)
    refused = swarm("ui", "--no-open", "--port", 0)
    assert (refused.code, refused.out) == (2, "") and "Only a person" in refused.err


def test_every_view_shows_what_agents_wrote_as_text_and_the_api_matches_its_description(tmp_path):
    root = str(Notes(tmp_path).root)
    with Server(cwd=root) as server:
        for path in VIEWS:
            assert 'class="empty"' in server.page(path) or path == "/rules"
        with open_database() as database:
            name = agents.seen(database, "claude", "abc", "working", repository=root, model=HOSTILE).name
            task = tasks.claim(database, tasks.add(database, root, HOSTILE, name, body=HOSTILE).id, name)
            for kind in ("permission", "question", "message"):
                asks.open_ask(database, kind, name, HOSTILE, choices=[HOSTILE], repository=root)
            incidents.report(database, [Hit("git.drop", "ask", HOSTILE, "command", HOSTILE)], HOSTILE, name, root)
            usage.add(database, [usage.Call("1", task.created, "claude", "abc", HOSTILE, usage.Tokens(9), 5)])
        filled = ["/", "/inbox", "/board", "/tasks/1", f"/agents/{name}", "/timeline", "/incidents", "/search?q=img"]
        for path in (*filled, "/reports?by=model&sort=model", "/reports?name=audit"):
            page = server.page(path)
            assert "&lt;img src=x" in page and "<img src=x" not in page and "\\u202e" in page, path
        assert "<title>(2) Fleet" in server.page("/") and 'id="ask-' not in server.page("/inbox?repository=/other")

        described = server.json("/api/openapi.json")
        reads = [(path, each["get"]) for path, each in described["paths"].items() if "get" in each]
        for path, read in (each for each in reads if "{run}" not in each[0] and each[0] != "/api/stream"):
            answer = server.json(path.format(id=1, name="spend") + "?q=img" * (path == "/api/search"))
            schema = read["responses"]["200"]["content"]["application/json"]["schema"]
            jsonschema.validate(answer, schema | {"components": described["components"]})
            assert answer or path == "/api/terminals"
        assert sum(map(len, described["paths"].values())) == len(api.CALLS) + 1
        body = described["paths"]["/api/tasks"]["post"]["requestBody"]["content"]["application/json"]["schema"]
        assert body["required"] == ["repository", "title"]


def test_the_api_acts_through_the_operations_and_names_what_is_wrong(tmp_path, home):
    root = str(Notes(tmp_path).root)
    with Server(cwd=tmp_path) as server:
        mail = base64.b64encode(b"Subject: Fix the list\r\n\r\nIt is out of order.\r\n").decode()
        assert server.post("/api/task-files", repository=root, name="a.eml", content=mail)["link"] == "/tasks/1"
        server.post("/api/tasks", repository=root, title="Later", needs=["1"])
        server.post("/api/tasks/1/edit", priority=0)
        listed = [(each["title"], each["status"], each["priority"]) for each in server.json("/api/tasks")]
        assert listed == [("Fix the list", "ready", 0), ("Later", "blocked", 2)]

        assert "title: Field required" in server.post("/api/tasks", 400, repository=root)["error"]
        assert "titel" in server.post("/api/tasks/1/edit", 400, titel="x")["error"]
        assert "cycle" in server.post("/api/tasks/1/edit", 400, needs=[2])["error"]
        assert "JSON object" in server.post("/api/tasks/1/edit", 400, title="\ud800")["error"]
        assert "null" in server.post("/api/tasks", 400, repository="a\0b", title="x")["error"]
        assert "no task 9" in server.json("/api/tasks/9", 400)["error"] and "no task 9" in server.page("/tasks/9", 400)
        assert "no such page" in server.page("/nowhere", 404)

        with open_database() as database:
            name = agents.seen(database, "codex", "abc", "waiting").name
            for kind in ("permission", "plan", "message", "question"):
                asks.open_ask(database, kind, name, "May I?")
            assert "of its own" in server.post("/api/inbox/decide", 400, decision="yes", ids=[1, 4])["error"]
            assert len(server.json("/api/inbox")) == 4
            server.post("/api/inbox/decide", decision="no", ids=[1, 2, 3])
            server.post("/api/inbox/4/answer", answer="Later.")
            assert [each.answer for each in asks.deliver(database, name)] == ["deny", "reject", "Later."]
            assert "One thing needs you" in server.page("/")
            server.post("/api/fleet/dismiss", name=name)
            assert "Nothing needs you" in server.page("/")
            agents.seen(database, "codex", "abc", "waiting")
            assert "One thing needs you" in server.page("/")

        (home / ".local/state/swarm/swarm.db").write_bytes(b"damaged" * 1000)
        assert "cannot be used" in server.page("/", 503)


def test_the_stream_resumes_and_ends_with_the_server(tmp_path):
    with open_database() as database, Server(cwd=tmp_path) as server:
        first, _ = (events.record(database, "notice", {"title": each}) for each in ("seen", "missed"))
        stream = server.get("/api/stream?kind=notice", Last_Event_ID=str(first))
        titles = (json.loads(line[6:])["data"]["title"] for line in stream if line.startswith(b"data: {"))
        assert next(titles) == "missed"
        events.record(database, "tool.asked", {"title": "another kind"})
        events.record(database, "notice", {"title": "new"})
        assert next(titles) == "new"
        server.stop()
        assert not list(titles)


def test_the_demo_is_labelled_has_a_run_to_approve_and_leaves_nothing(tmp_path, home, tool):
    tool("ssh-keygen")
    with Server("demo", "--ui", cwd=home, env={"TMPDIR": str(tmp_path)}) as server:
        assert all("Sample data." in server.page(path) for path in VIEWS)

        def runs():
            return {each["verdict"]: each["session"] for each in server.json("/api/fleet")["members"]}

        run = eventually(lambda: runs().get("needs-review"))
        assert f'id="need-run:{run}"' in server.page("/")
        with server.get(f"/runs/{run}/review") as review:
            assert review.headers["Content-Security-Policy"].startswith("sandbox allow-scripts;")
            assert "The rules for judging were edited" in review.read().decode()
        unsigned = Path(server.json(f"/api/runs/{run}")["result"]["bundle"] + ".approval")
        unsigned.write_text('{"decision": "approved"}\n')
        assert server.json(f"/api/runs/{run}")["decision"] is None
        unsigned.unlink()
        server.post(f"/api/runs/{run}/approve", note="As asked.")
        assert 'data-is="approved"' in server.page("/")
        assert server.json(f"/api/runs/{run}")["decision"] == "approved"
        assert f'id="need-run:{run}"' not in server.page("/")
        assert "no remote" in server.post(f"/api/runs/{run}/pull-request", 400)["error"]

        going = next(each["session"] for each in server.json("/api/fleet")["members"] if "pagination" in each["title"])
        eventually(lambda: server.json(f"/api/runs/{going}")["tasks"]["api"] == "working")
        assert 'data-is="landed"' in server.page(f"/runs/{going}")
        assert "A sample note for storage." in server.page(f"/runs/{going}/change")
        server.post(f"/api/runs/{going}/steer", message="Keep it short.", task="api")
        server.post(f"/api/runs/{going}/stop")
        assert server.json(f"/api/runs/{going}")["status"] == "resumable"
        server.post(f"/api/runs/{going}/resume")
        eventually(lambda: "Keep it short." in server.page(f"/runs/{going}?worker=api"), 20)
    assert not list(tmp_path.iterdir()) and not list(home.iterdir())
