"""An address and the certificates that go with it, checked before Dask loads or anything connects."""

import ipaddress
import re
import ssl
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from swarm_orchestrator.base.directories import expanded
from swarm_orchestrator.base.errors import UsageError
from swarm_orchestrator.base.settings import Settings

if TYPE_CHECKING:
    from distributed import Security

ADDRESS = re.compile(r"(tcp|tls)://([A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\]):([0-9]{1,5})")
AUTHORITY, CERTIFICATE, KEY = "ca.pem", "cert.pem", "key.pem"
MAX_PORT = 65535


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    certificates: Path | None
    """None only on loopback."""

    @classmethod
    def of(cls, address: str, certificates: str | None) -> "Endpoint":
        parts = ADDRESS.fullmatch(address)
        if not parts or int(parts[3]) > MAX_PORT:
            raise UsageError(f"'{address}' is not a cluster's address. Write tls://HOST:PORT or tcp://127.0.0.1:PORT.")
        scheme, host, port = parts.groups()
        if scheme == "tcp" and not _is_loopback(host):
            raise UsageError(
                f"{address} is beyond loopback, and whoever reaches a cluster can run code on it. "
                f"Use tls://{host}:{port} with --cluster-tls DIR."
            )
        endpoint = cls(host, int(port), _checked(certificates) if scheme == "tls" else None)
        if not find_spec("distributed"):
            raise UsageError("A cluster needs Dask. Install Swarm with its extra: swarm-orchestrator[cluster].")
        return endpoint

    @classmethod
    def named_in(cls, settings: Settings) -> "Endpoint":
        return cls.of(settings.cluster or "", settings.cluster_tls)

    @property
    def scheme(self) -> str:
        return "tls" if self.certificates else "tcp"

    @property
    def is_loopback(self) -> bool:
        return _is_loopback(self.host)

    @property
    def secrets(self) -> list[Path]:
        """What sandboxed code must not read: with the key it could send jobs of its own."""
        return [self.certificates / KEY] if self.certificates else []

    def __str__(self) -> str:
        return f"{self.scheme}://{self.host}:{self.port}"

    def security(self) -> "Security":
        from distributed import Security

        if not self.certificates:
            return Security(require_encryption=False)
        files = {
            f"tls_{role}_{part}": str(self.certificates / name)
            for role in ("client", "scheduler", "worker")
            for part, name in (("cert", CERTIFICATE), ("key", KEY))
        }
        return Security(require_encryption=True, tls_ca_file=str(self.certificates / AUTHORITY), **files)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def _checked(certificates: str | None) -> Path:
    needed = f"{AUTHORITY}, {CERTIFICATE} and {KEY}"
    if not certificates:
        raise UsageError(f"A tls:// address needs --cluster-tls DIR, a directory that holds {needed}.")
    directory = expanded(certificates).resolve()
    try:
        context = ssl.create_default_context(cafile=directory / AUTHORITY)
        # Without a password to try, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(directory / CERTIFICATE, directory / KEY, password="")
    except OSError as error:
        raise UsageError(f"{directory} must hold {needed}, in PEM form with no passphrase ({error}).") from None
    return directory
