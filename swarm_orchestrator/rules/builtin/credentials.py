"""Reading, printing and changing credentials."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from swarm_orchestrator.rules.builtin.files import is_scratch
from swarm_orchestrator.rules.shell.calls import UNKNOWN, Call, Options
from swarm_orchestrator.rules.shell.touches import Touch
from swarm_orchestrator.rules.terms import Place, is_within

IN_HOME = (
    ".ssh/id_rsa .ssh/id_ed25519 .aws/credentials .aws/sso .gnupg .netrc .git-credentials .npmrc .pypirc .pgpass "
    ".my.cnf .docker/config.json .kube/config .config/gcloud .azure .config/gh/hosts.yml .config/glab-cli "
    ".cargo/credentials .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json .vault-token "
    ".password-store .local/share/keyrings Library/Keychains .cache/huggingface/token .claude/.credentials.json "
    ".codex/auth.json .gemini/oauth_creds.json .gemini/.env .config/swarm/signing-key"
)
ELSEWHERE = ("/etc/shadow", "/etc/gshadow", "/etc/sudoers", "/etc/sudoers.d", "/etc/ssl/private", "/run/secrets")
PUBLIC_IN_SSH = (".pub", "/known_hosts", "/config", "/allowed_signers")
SAMPLES = ("example", "sample", "template", "dist", "defaults", "schema", "test", "testing", "ci", "tpl")
PRINTING = {
    "gh": ("auth token", "auth status --show-token"),
    "gcloud": ("auth print-access-token", "auth print-identity-token", "secrets versions access"),
    "aws": ("secretsmanager get-secret-value", "configure export-credentials", "configure get aws_secret_access_key"),
    "az": ("account get-access-token", "keyvault secret show"),
    "security": ("find-generic-password", "find-internet-password", "dump-keychain"),
    "git": ("credential fill",),
    "gpg": ("--export-secret-keys",),
    "kubectl": ("config view --raw", "get secret -o", "get secrets -o"),
    "vault": ("kv get", "read"),
    "secret-tool": ("lookup",),
    "keyring": ("get",),
}
FILTERS = ("base64", "cat", "tee", "tr", "jq", "yq", "tail")
SECRET_ENDINGS = ("TOKEN", "SECRET", "PASSWORD", "API_KEY", "ACCESS_KEY", "PRIVATE_KEY", "SECRET_KEY", "SIGNING_KEY")


def check_call(call: Call, place: Place) -> Iterator[str]:
    if call.program == "swarm" and "--private" in call.arguments:
        yield "credentials.read"
    if not call.is_shown:
        return
    if any(map(_prints_a_secret, _through_filters(call))):
        yield "credentials.print"
    elif call.program in ("grep", "rg") and any(each.program in ("env", "printenv") for each in call.fed_by):
        options = Options(call.arguments)
        seeks = any(word in each.upper() for each in options.operands for word in ("TOKEN", "SECRET", "KEY", "PASS"))
        yield from ["credentials.print"] * (seeks and not options.has("-q -c -v"))


def _through_filters(call: Call) -> Iterator[Call]:
    """The call, and those before it in a pipeline whose output it only passes on."""
    yield call
    while call.program in FILTERS and call.fed_by and not any("keys" in each for each in call.arguments):
        call = call.fed_by[-1]
        yield call


def _prints_a_secret(call: Call) -> bool:
    names = call.expands if call.program in ("echo", "printf") else call.arguments if call.program == "printenv" else ()
    given = {"-o" if each.startswith(("-o", "--output")) else each for each in call.arguments}
    given -= {"-o"} if {"name", "wide"} & set(Options(call.arguments, "-o").values("-o")) else set()
    is_known = any(set(words.split()) <= given for words in PRINTING.get(call.program, ()))
    return is_known or any(name.endswith(SECRET_ENDINGS) for name in names)


def check_touch(touch: Touch, call: Call | None, place: Place) -> Iterator[str]:
    program = call.program if call else ""
    if program in ("chmod", "mkdir", "touch"):
        return
    if _is_a_credential(touch, place):
        yield "credentials.read" if touch.verb == "read" else "credentials.write"
    elif _is_dotenv(touch.path.rpartition("/")[2]):
        if touch.verb == "read":
            # In a substitution it is being loaded into the environment.
            is_loaded = call is not None and call.is_substituted
            yield from ["credentials.dotenv"] * (touch.is_shown and not is_loaded)
        elif program in ("sed", "perl") or place.exists(touch.path):
            yield "credentials.dotenv"


def _is_a_credential(touch: Touch, place: Place) -> bool:
    path = touch.path
    if path.startswith("/proc/") and path.endswith("/environ"):
        return True
    if "/.ssh/" in path:
        is_a_sample = is_scratch(path, place) or (is_within(path, place.root) and not is_within(place.home, place.root))
        is_listed = path.endswith("/authorized_keys") and touch.verb == "read"
        return not (is_a_sample or is_listed or path.endswith(PUBLIC_IN_SSH))
    known = [*ELSEWHERE, *(f"{place.home}/{each}" for each in IN_HOME.split())]
    known += [f"{directory}/signing-key" for directory in place.own_directories]
    if path.startswith(UNKNOWN):
        return False
    if any(is_within(path, each) for each in known):
        return True
    if "*" in path or "?" in path:
        return any(each.count("/") == path.count("/") and _globs(path, each) for each in known)
    # A whole home is searched for other reasons. A whole ~/.aws is not.
    is_their_directory = path.startswith(f"{place.home}/.") and path.count("/") == place.home.count("/") + 1
    is_general = path.endswith((".config", ".cache", ".local", ".cargo", ".claude", ".codex", ".gemini", ".gem"))
    holds_one = is_their_directory and not is_general and any(is_within(each, path) for each in known)
    return touch.is_recursive and holds_one


def _globs(pattern: str, path: str) -> bool:
    """As in a shell, where `*` does not match a leading dot."""
    pairs = zip(pattern.split("/"), path.split("/"), strict=True)
    return all(fnmatchcase(name, part) and name.startswith(".") <= part.startswith(".") for part, name in pairs)


def _is_dotenv(name: str) -> bool:
    return (name in (".env", ".env*") or name.startswith(".env.")) and not set(name.split(".")) & set(SAMPLES)
