"""Deleting what lives outside the file system: cloud resources, databases, volumes and services."""

import re
from collections.abc import Iterator, Sequence

from swarm_orchestrator.rules.shell.calls import Call, Options
from swarm_orchestrator.rules.shell.reading import FORK_BOMB
from swarm_orchestrator.rules.terms import Place

# For each program, the subcommands that destroy, wherever they stand among its operands.
DESTROYING = {
    **dict.fromkeys(("terraform", "tofu", "terragrunt"), "destroy rm force-unlock delete"),
    **dict.fromkeys(("kubectl", "oc"), "delete drain"),
    **dict.fromkeys(("gcloud", "az", "doctl", "eksctl", "hcloud", "wrangler", "gsutil", "bq"), "delete rm rb purge"),
    **dict.fromkeys(("cdk", "fly", "flyctl", "vagrant", "sam"), "destroy delete"),
    **dict.fromkeys(("serverless", "sls", "vercel"), "remove rm"),
    "pulumi": "destroy rm",
    "helm": "uninstall delete",
    "heroku": "apps:destroy destroy pg:reset addons:destroy",
    "rclone": "purge delete",
    "npm": "unpublish",
}
DROPPING = {
    **dict.fromkeys(("rails", "rake"), "db:drop db:reset db:purge"),
    **dict.fromkeys(("redis-cli", "valkey-cli"), "flushall flushdb"),
    "prisma": "reset --force-reset",
    "supabase": "reset",
    "mysqladmin": "drop",
    "php": "migrate:fresh db:wipe",
}
SQL_CLIENTS = ("psql", "mysql", "mariadb", "sqlite3", "sqlcmd", "duckdb", "clickhouse-client", "mongo", "mongosh")
DESTRUCTIVE_QUERY = (
    r"(?im)(?:^|;)[ \t]*(?:drop\s+(?:database|schema|table|keyspace)\b|truncate\s|delete\s+from\s+[\w.\"`]+\s*(?:;|\Z))"
    r"|\.drop(?:Database)?\(|\.deleteMany\(\s*\{\s*\}"
)
CONTAINERS = ("docker", "podman", "docker-compose", "podman-compose")
HALTING = ("shutdown", "reboot", "halt", "poweroff", "userdel", "deluser", FORK_BOMB)


def check_call(call: Call, place: Place) -> Iterator[str]:
    program, arguments = call.program, call.arguments
    if any(each in ("--help", "--dryrun") or each.startswith("--dry-run") for each in arguments):
        return
    options = Options(arguments, "-n --namespace --context", stops_at_operand=False)
    operands = options.operands[: len(options.operands) - len(options.after_dashes)]
    if _destroys(program, operands, arguments):
        yield "infrastructure.destroy"
    if _drops_data(call) or (program in CONTAINERS and _clears_containers(call, operands)):
        yield "infrastructure.data"
    if _halts(program, operands, options):
        yield "infrastructure.machine"
    elif program in ("systemctl", "service") and {"stop", "disable", "mask", "kill"} & set(operands):
        yield from ["infrastructure.service"] * (not options.has("--user"))


def _destroys(program: str, operands: Sequence[str], arguments: Sequence[str]) -> bool:
    if program == "aws":
        deletes = any(each.startswith(("delete-", "terminate-", "purge-", "deregister-")) for each in operands)
        return deletes or ("s3" in operands and bool({"rm", "rb", "--delete"} & set(arguments)))
    if program in ("gh", "glab"):
        is_deleting = list(operands[:2]) in (["repo", "delete"], ["release", "delete"], ["secret", "delete"])
        return is_deleting or ("api" in operands[:1] and any(each.endswith("DELETE") for each in arguments))
    if program in ("terraform", "tofu", "terragrunt") and "apply" in operands:
        return any(each.lstrip("-") in ("auto-approve", "destroy") for each in arguments)
    if program in ("kubectl", "oc", "helm", "npm"):
        operands = operands[:1]
    return any(each in DESTROYING.get(program, "").split() for each in operands)


def _drops_data(call: Call) -> bool:
    words = [call.program, *call.arguments]
    if call.program in (*CONTAINERS, "kubectl") and "exec" in words:
        clients = (*SQL_CLIENTS, *DROPPING, "dropdb")
        words = words[next((n for n, word in enumerate(words) if word in clients), 0) :]
    program, *arguments = words
    if program in SQL_CLIENTS:
        queries = [call.stdin, *(each.partition("=")[2] if each.startswith("--") else each for each in arguments)]
        return ":memory:" not in arguments and any(re.search(DESTRUCTIVE_QUERY, query) for query in queries)
    is_django = any(word.endswith(("manage.py", "django-admin")) for word in words[:2])
    dropping = "flush reset_db" if is_django else DROPPING.get(program, "")
    return program == "dropdb" or any(each.lower() in dropping.split() for each in arguments)


def _clears_containers(call: Call, operands: Sequence[str]) -> bool:
    options, command = Options(call.arguments), list(operands[:2])
    if command in (["system", "prune"], ["volume", "prune"], ["volume", "rm"]):
        return True
    if command[:1] in (["rm"], ["kill"], ["stop"]):
        listings = [each for each in call.sources() if each.program in CONTAINERS and "ps" in each.arguments]
        return any(not Options(each.arguments).has("-f --filter") for each in listings)
    return "down" in operands and options.has("-v --volumes")


def _halts(program: str, operands: Sequence[str], options: Options) -> bool:
    return (
        program in HALTING
        or (program in ("systemctl", "init") and bool({"poweroff", "reboot", "halt", "0", "6"} & set(operands)))
        or (program == "crontab" and options.has("-r"))
        or (program in ("iptables", "ip6tables") and options.has("-F --flush"))
        or (program in ("ufw", "nft") and bool({"disable", "reset", "flush"} & set(operands)))
    )
