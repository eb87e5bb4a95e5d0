"""One JSON document, posted to an address that the user chose."""

import http.client
import json
import urllib.error
import urllib.request
from collections.abc import Mapping

from swarm_orchestrator.base.errors import SwarmError

TIMEOUT_S = 5


class _StayPut(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def post(url: str, document: Mapping[str, object]) -> None:
    """No error names the address, which is often the credential too."""
    headers = {"Content-Type": "application/json", "User-Agent": "swarm"}
    try:
        request = urllib.request.Request(url, json.dumps(document).encode(), headers)
        urllib.request.build_opener(_StayPut).open(request, timeout=TIMEOUT_S).close()
    except urllib.error.HTTPError as error:
        raise SwarmError(f"The webhook answered with status {error.code}. Check `notify.webhook`.") from None
    except (OSError, ValueError, http.client.HTTPException):
        raise SwarmError("The webhook could not be reached. Check `notify.webhook`.") from None
