import json
import subprocess
import sys
import time

import pytest

from swarm_orchestrator.board import agents, tasks, usage
from swarm_orchestrator.board.rates import cost_micros
from swarm_orchestrator.board.transcripts.importer import forget_places
from swarm_orchestrator.models.prices import price_micros, rate_card
from swarm_orchestrator.models.protocol import Usage
from swarm_orchestrator.operations.metering import count_all_spend, count_spend
from tests.spend.transcripts import (
    CLAUDE,
    CODEX,
    GEMINI,
    claude,
    claude_file,
    codex,
    codex_counts,
    codex_total,
    gemini,
    stamp,
    write,
)


def counted(database):
    """Calls, input and output by session, which reading everything again must not change."""
    count_all_spend(database)
    first = usage.grouped(database, ("session",))
    forget_places(database)
    count_all_spend(database)
    assert usage.grouped(database, ("session",)) == first
    return {session: total[:3] for (session,), total in first}


def test_claude_counts_each_call_once_across_blocks_subagents_and_forks(home, database):
    own = [claude("a", 100, 1), claude("a", 100, 9), claude("a", 100, 5), claude("b", 200, 20)]
    write(claude_file(home, "fork"), *[each | {"sessionId": "fork", "requestSessionId": "one"} for each in own])
    write(claude_file(home, "fork"), claude("c", 300, 30, session="fork"), claude("x", 0, 0, model="<synthetic>"))
    write(claude_file(home), *own)
    write(claude_file(home, "one/subagents/agent-1"), claude("d", 5000, 1, isSidechain=True))
    write(claude_file(home, "other"), claude("a", 7, 7, session="other", requestId="req_2"))
    assert counted(database) == {"one": (3, 5300, 30), "fork": (1, 300, 30), "other": (1, 7, 7)}
    assert usage.context_of(database, "claude", "one")[1:] == (CLAUDE, 220, 1_000_000)

    compacted = {"type": "system", "sessionId": "one", "timestamp": stamp(), "compactMetadata": {"postTokens": 40}}
    write(claude_file(home), compacted)
    count_all_spend(database)
    assert usage.context_of(database, "claude", "one")[1:] == (CLAUDE, 40, 1_000_000)


def test_torn_bad_and_rewritten_lines(home, database):
    path, second = claude_file(home), json.dumps(claude("b", 20, 2))
    bad = ['"usage"\n', '{"usage": [[\n', claude("n", -5, 1), claude("h", 10**30, 1), claude("t", 1, 1, timestamp=7)]
    bad += [claude(year, 1, 1, timestamp=f"{year}-06-01T00:00:00Z") for year in ("0002", "9998")]
    write(path, claude("a", 10, 1, model="odd\ud800", cwd="/\0\ud800"), *bad, second[:-20])
    count_all_spend(database)
    assert usage.since(database, "")[:3] == (1, 10, 1)
    write(path, second[-20:], "\n", claude("b", 20, 6))
    count_all_spend(database)
    assert usage.since(database, "")[:3] == (2, 30, 7)
    write(path, claude("c", 40, 4), *[claude("b", 20, 2)] * 20, mode="w")
    count_all_spend(database)
    assert usage.since(database, "")[:3] == (3, 70, 11)
    write(path, claude("d", 1, 1), mode="w")
    assert counted(database) == {"one": (4, 71, 12)}


def test_codex_running_totals_records_forks_and_subagents(home, database):
    day, turn = home / ".codex/sessions/2030/01/01", codex("turn_context", model=CODEX)
    old = [codex("session_meta", id="old"), turn, codex("event_msg", type="token_count", info=None)]
    old += [codex_total((100, 10), (100, 10)), codex_total((100, 10), (100, 10)), codex_total((300, 30))]
    write(day / "a.jsonl", *old)
    fork = codex("session_meta", id="fork", forked_from_id="old")
    write(day / "b.jsonl", fork, *old, codex_total((700, 70), (400, 40)))
    record = codex("token_usage_record", turn_id="t", response_id="r", usage=codex_counts(100, 10, 50))
    write(day / "c.jsonl", codex("session_meta", id="new"), turn, record, codex_total((100, 10), (100, 10)))
    helper = codex("session_meta", id="helper", session_id="new", model_provider="ollama")
    write(day / "d.jsonl", helper, turn, codex_total((900, 9), (900, 9)))
    assert counted(database) == {"old": (2, 300, 30), "fork": (1, 400, 40), "new": (2, 1000, 19)}
    assert usage.of_session(database, "codex", "new").cost_micros == price_micros("openai", CODEX, Usage(100, 10, 50))
    assert usage.context_of(database, "codex", "fork")[1:] == (CODEX, 440, 258_400)
    assert usage.context_of(database, "codex", "new").tokens == 110


def test_gemini_repeats_subagents_and_whole_documents(home, database):
    chats = write(home / ".gemini/tmp/shop/.project_root", "/shop").parent / "chats"
    write(chats / "session-1.jsonl", {"sessionId": "one"}, gemini("a", 10, 1), gemini("a", 10, 1, thoughts=5))
    write(chats / "one/helper.jsonl", {"sessionId": "helper", "kind": "subagent"}, gemini("b", 20, 2))
    for count in (1, 2):
        document = {"sessionId": "two", "messages": [gemini("c", 1, 1), gemini("d", 2, 2)][:count]}
        write(chats / "session-2.json", json.dumps(document, indent=2), mode="w")
        count_all_spend(database)
    assert counted(database) == {"one": (2, 30, 8), "two": (2, 3, 3)}
    assert [key for key, _ in usage.grouped(database, ("repository", "model"))] == [("/shop", GEMINI)]


@pytest.mark.parametrize("provider, model", [("anthropic", "claude-sonnet-4-5"), ("openai", CODEX), ("google", GEMINI)])
def test_rate_cards_agree_with_the_price_table(provider, model):
    card = rate_card(provider, model, "", time.strftime("%Y-%m-%d", time.gmtime()))
    for counts in [(0, 7, 0, 0), (1234, 56, 1000, 33), (200_000, 9, 5, 5), (200_001, 9, 5, 5), (900_000, 1, 8000, 0)]:
        assert cost_micros(card, usage.Tokens(*counts)) == price_micros(provider, model, Usage(*counts))


def test_long_caching_fast_mode_searches_and_unknown_prices(home, database):
    cached = {"cache_creation_input_tokens": 300, "cache_creation": {"ephemeral_1h_input_tokens": 100}}
    cached |= {"cache_read_input_tokens": 1000, "server_tool_use": {"web_search_requests": 2}}
    write(claude_file(home), claude("a", 10, 1, usage=cached), claude("b", 10, 1, usage={"speed": "fast"}))
    write(claude_file(home, "two"), claude("c", 10, 1, session="two", model="unheard-of"))
    count_all_spend(database)
    usual = 10 * 4 + 20 + 1000 // 5 + 200 * 5 + 100 * 8 + 2 * 10_000
    assert usage.of_session(database, "claude", "one").cost_micros == usual + 10 * 8 + 40
    assert usage.of_session(database, "claude", "two").cost_micros is None
    assert usage.since(database, "").unpriced_calls == 1


def test_a_hook_counts_its_agent_by_task_and_repository_without_heavy_imports(home, database, tmp_path):
    setup = "git init -q shop && cd shop && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a"
    subprocess.run(f"{setup} && git worktree add -q ../side", shell=True, cwd=tmp_path, check=True)
    agent = agents.seen(database, "claude", "one", "working", transcript=str(claude_file(home)))
    task, place = tasks.add(database, "/shop", "Pad it", "person"), {"cwd": str(tmp_path / "side/gone")}
    write(claude_file(home), claude("before", 1, 1, at=time.time() - 5, **place))
    tasks.claim(database, task.id, agent.name)
    time.sleep(0.005)
    write(claude_file(home, "one/subagents/agent-1"), claude("during", 20, 1, isSidechain=True, **place))
    tasks.release(database, task.id, agent.name)
    count_spend(database, agent)
    write(claude_file(home), claude("after", 300, 1, at=time.time() + 0.01, **place))
    script = f"""
import sys
from swarm_orchestrator.board import agents, budgets
from swarm_orchestrator.operations.metering import count_spend
from swarm_orchestrator.store.database import open_database
with open_database() as database:
    count_spend(database, agents.named(database, {agent.name!r}))
    budgets.check(database, "anybody")
assert not {{"dataclasses", "pydantic", "genai_prices", "tomllib"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    found = {key: total.input for key, total in usage.grouped(database, ("repository", "task"))}
    assert found == {(str(tmp_path / "shop"), None): 301, (str(tmp_path / "shop"), task.id): 20}
