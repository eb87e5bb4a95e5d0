"""The real `swarm ui`, and a plain client for it."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.support.projects import finish, start_swarm


class Server:
    def __init__(self, *command, port=0, opens=False, **options):
        self.process = start_swarm(*command or ["ui"], *["--no-open"] * (not opens), "--port", port, **options)
        self.address = self.process.stdout.readline().decode().strip()
        assert self.address, finish(self.process).err
        self.port, self.token = urlsplit(self.address).port, self.address.partition("token=")[2]
        self.origin = f"http://127.0.0.1:{self.port}"

    def open(self, path, method="GET", body=None, **headers):
        """With only these headers, in which an underscore stands for a hyphen."""
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        return connection.getresponse()

    def get(self, path, **headers):
        return self.open(path, Authorization=f"Bearer {self.token}", **headers)

    def page(self, path, status=200):
        with self.get(path) as response:
            text = response.read().decode()
        assert response.status == status, text
        return text

    def json(self, path, status=200):
        return json.loads(self.page(path, status))

    def post(self, path, status=200, /, **body):
        with self.open(path, "POST", json.dumps(body), Authorization=f"Bearer {self.token}") as response:
            answer = json.load(response)
        assert response.status == status, answer
        return answer

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            outcome = finish(self.process)
            assert outcome.code == 0, outcome.err
