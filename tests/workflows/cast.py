"""A scripted model that plays every role, each from a script of its own."""

import itertools
from collections import defaultdict

from swarm_orchestrator.workers.role import built_in_text
from tests.support.model_server import ModelServer, status
from tests.support.turns import turn

ROLES = ("product", "challenger", "architect", "planner", "designer", "design-reviewer")
ROLES += ("engineer", "reviewer", "qa", "reproducer")


def done(summary="Done."):
    return "finish", {"status": "done", "summary": summary}


def blocked(summary):
    return "finish", {"status": "blocked", "summary": summary}


def writes(path, content, summary="Written."):
    return turn(("declare", {"files": [path]}), ("shell", {"command": f"printf '{content}' > {path}"}), done(summary))


APPROVES = turn(done("No objection."))


class Cast(ModelServer):
    """`heard` holds, for each role, the whole text of each request."""

    def __init__(self, **scripts):
        super().__init__(itertools.repeat(self._play))
        self._scripts = {name.replace("_", "-"): iter(script) for name, script in scripts.items()}
        self.heard, self.models_of = defaultdict(list), defaultdict(set)

    def _play(self, request):
        role = next(name for name in ROLES if request["messages"][0]["content"].startswith(built_in_text(name).strip()))
        self.heard[role].append("\n".join(each["content"] or "" for each in request["messages"][1:]))
        self.models_of[role].add(request["model"])
        return next(self._scripts.get(role, iter(())), status(400, f"the {role} has nothing more to say"))

    @property
    def flags(self):
        return "--json", "--model", "local:m", "--local-endpoint", self.url
