import json
import sqlite3
from contextlib import closing

import pytest

from botcmds.openclaw.stores.json_files import JsonStore
from tests.support.home import GROUP, MAIN_KEY, NEW, OLD

NOW = "2027-01-05T10:00"


async def refusal(home, chat=GROUP):
    reply = await home.say("/session status", chat)
    assert (reply.ok, reply.data) == (False, {"findings": ["store-unreadable"]})
    assert ".openclaw" not in str(reply)
    return str(reply)


@pytest.mark.parametrize("release", [OLD, NEW])
async def test_a_missing_store_is_no_conversation_and_says_so(home, release):
    home.release(release)
    reply = await home.say("/session status")
    assert (reply.data["state"], reply.data["findings"]) == ("none", ["store-missing"])


@pytest.mark.parametrize(
    ("content", "cause"), [(b'{"a": {"upd', "half-written"), (b"", "half-written"), (b"[]", "format")]
)
async def test_a_damaged_json_store(home, content, cause):
    home.release(OLD)
    home.talked(last=NOW).write_bytes(content)
    assert cause in await refusal(home)


async def test_a_file_that_is_no_database(home):
    home.talked(last=NOW).write_bytes(b"not a database" * 100)
    assert "not a database" in await refusal(home)


async def test_a_table_of_another_shape(home):
    with closing(sqlite3.connect(home.talked(last=NOW))) as connection:
        connection.execute("alter table session_nodes rename column entry_json to body")
    assert "format" in await refusal(home)


async def test_a_locked_database(home):
    with closing(sqlite3.connect(home.talked(last=NOW), isolation_level=None)) as connection:
        connection.execute("pragma journal_mode = delete")
        connection.execute("begin exclusive")
        assert "locked" in await refusal(home)


async def test_what_the_gateway_has_not_checkpointed_is_seen_at_once(home):
    with closing(sqlite3.connect(home.talked(last=NOW), isolation_level=None)) as gateway:
        for count in range(1, 30):
            gateway.execute(
                "update session_nodes set entry_json = json_set(entry_json, '$.compactionCount', ?)", [count]
            )
            assert f"compactions: {count}" in str(await home.say("/session status", at=NOW))


async def test_a_database_without_sessions_leaves_the_json_store_in_use(home):
    home.release("")
    home.configure(session={"reset": {"mode": "daily"}})
    home.store({MAIN_KEY: {"updatedAt": 1, "sessionStartedAt": 1}}, sqlite=False)
    (home.state / "agents/main/agent").mkdir()
    with closing(sqlite3.connect(home.state / "agents/main/agent/openclaw-agent.sqlite")) as connection:
        connection.execute("create table schema_meta (a)")
    assert (await home.say("/session status")).data["state"] == "expired"


async def test_a_custom_store_path(home):
    home.release(OLD)
    home.configure(session={"store": "~/stores/{agentId}.json"})
    (home.root / "stores").mkdir()
    home.talked(last=NOW).rename(home.root / "stores" / "main.json")
    assert (await home.say("/session status", at=NOW)).data["state"] == "active"


@pytest.mark.parametrize("indent", [2, 4, None])
def test_a_large_store_reads_the_same_in_any_layout(tmp_path, indent):
    tricky = '\n  "agent:fake": {\n    "updatedAt": 5 \ud83d 中'
    entries = {
        f'agent:main:"{n}{"中" * (n > 999)}': {"note": tricky, "inner": {"updatedAt": 7}, "updatedAt": n + 1}
        for n in range(4000)
    }
    path = tmp_path / "sessions.json"
    path.write_text(json.dumps(entries, indent=indent), encoding="utf-8")
    store = JsonStore(path)
    assert store.stamps() == {key: entry["updatedAt"] for key, entry in entries.items()}
    assert JsonStore(path).get("agent:fake") is None
    assert all(store.get(key).raw == entries[key] for key in list(entries)[::399] + list(entries)[-1:])
    assert store.get("agent:fake") is None
