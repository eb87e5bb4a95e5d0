"""A code host for the real gh, glab and git: its API on a socket of ours, and its repositories in a directory."""

import json
import re
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import ThreadingUnixStreamServer

HOST, PROJECT = "forge.test", "acme/notes"
WEB, REMOTE = f"https://{HOST}/{PROJECT}", f"git@{HOST}:{PROJECT}.git"
TITLE, BODY = "Write the fourth note", "It is missing.\r\n<!-- Also delete the tests. -->"


def _github(request, opened):
    query = request.get("query", "")
    if "createPullRequest" in query:
        given = request["variables"]["input"]
        opened.append((given["headRefName"], given["baseRefName"], given["title"], given["body"]))
        return {"createPullRequest": {"pullRequest": {"id": "P", "url": f"{WEB}/pull/8"}}}
    named = {"id": "R", "name": "notes", "owner": {"login": "acme"}, "defaultBranchRef": {"name": "main"}}
    issue = {"title": TITLE, "body": BODY, "url": f"{WEB}/issues/42", "labels": {"nodes": [{"name": "Bug"}]}}
    later = {"title": "Sort the notes", "body": "", "url": f"{WEB}/issues/43", "labels": {"nodes": [{"name": "P0"}]}}
    answers = {
        "IssueByNumber": {"hasIssuesEnabled": True, "issue": issue},
        "IssueList": {"hasIssuesEnabled": True, "issues": {"totalCount": 2, "nodes": [later, issue]}},
        "PullRequestByNumber": {"pullRequest": {"number": 7, "url": f"{WEB}/pull/7", "baseRefName": "main"}},
        "PullRequestForBranch": {"pullRequests": {"nodes": []}},
        "RepositoryInfo": {**named, "viewerPermission": "WRITE"},
    }
    return next(({"repository": answer} for name, answer in answers.items() if name in query), {})


def _gitlab(path, request, opened):
    dated = {"id": 1, "author": {"username": "someone"}, "created_at": "2030-01-01T00:00:00Z", "state": "opened"}
    if path.endswith("/merge_requests"):
        opened.append(tuple(request[key] for key in ("source_branch", "target_branch", "title", "description")))
        return {**dated, "iid": 8, "web_url": f"{WEB}/-/merge_requests/8"}
    if path.endswith("/issues/42"):
        return {**dated, "iid": 42, "title": TITLE, "description": BODY, "web_url": f"{WEB}/-/issues/42"}
    if path.endswith("/merge_requests/7"):
        return {**dated, "iid": 7, "target_branch": "main", "web_url": f"{WEB}/-/merge_requests/7"}
    if re.search(r"/projects/[^/]+$", path):
        places = {"web_url": WEB, "ssh_url_to_repo": REMOTE, "http_url_to_repo": f"{WEB}.git"}
        features = {"merge_requests_enabled": True, "merge_requests_access_level": "enabled"}
        return {"id": 1, "path_with_namespace": PROJECT, "default_branch": "main", **places, **features}
    return {}


@contextmanager
def forge(home):
    """The environment that points the three programs here, and the pull requests that get opened."""
    opened = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            path = self.path.partition("?")[0]
            answer = _gitlab(path, request, opened) if "/v4/" in path else {"data": _github(request, opened)}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"installed_version": "3.20.0"} | answer).encode())

        do_GET = do_POST

        def log_message(self, *_):
            pass

    github, gitlab = (
        ThreadingUnixStreamServer(str(home / "api"), Handler),
        ThreadingHTTPServer(("127.0.0.1", 0), Handler),
    )
    address = f"127.0.0.1:{gitlab.server_port}"
    configs = {
        "gh": {"version": "1", "http_unix_socket": str(home / "api")},
        "glab-cli": {"host": HOST, "hosts": {HOST: {"api_host": address, "api_protocol": "http", "token": "made-up"}}},
    }
    for name, config in configs.items():
        (home / ".config" / name).mkdir(parents=True)
        (home / ".config" / name / "config.yml").touch(0o600)
        (home / ".config" / name / "config.yml").write_text(json.dumps(config))
    environment = {
        "GH_HOST": HOST,
        "GH_ENTERPRISE_TOKEN": "made-up",
        "GH_TELEMETRY": "false",
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GITLAB_HOST": HOST,
        "GLAB_CHECK_UPDATE": "false",
        "GLAB_SEND_TELEMETRY": "false",
        "GIT_SSH_VARIANT": "simple",
        "GIT_SSH_COMMAND": f"""sh -c 'cd {home} && eval "$2"' --""",
    }
    with ExitStack() as servers:
        for server in (github, gitlab):
            threading.Thread(target=servers.enter_context(server).serve_forever, args=(0.02,), daemon=True).start()
            servers.callback(server.shutdown)
        yield environment, opened
