import json
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from botcmds.base.reply import Problem
from botcmds.openclaw.stores import json_files
from botcmds.openclaw.stores.json_files import JsonStore
from botcmds.openclaw.stores.transcripts import MAX_EVENT_BYTES, Pointer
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
            assert f"times: {count}" in str(await home.say("/session status", at=NOW))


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


def replace_store(path, numbers):
    """As OpenClaw does. The entries are of one size, so a stale position would find a neighbour."""
    entries = {f"k{n:05}": {"sessionId": f"s{n:05}", "updatedAt": 1, "label": "x" * 400} for n in numbers}
    path.with_suffix(".tmp").write_text(json.dumps(entries, indent=2), encoding="utf-8")
    path.with_suffix(".tmp").replace(path)


def test_a_store_replaced_while_a_thread_reads_it_never_gives_another_entry(tmp_path, monkeypatch):
    path, read_index = tmp_path / "sessions.json", json_files.read_index
    is_reading, is_replaced = threading.Event(), threading.Event()

    def held_up(*arguments):
        is_reading.set()
        assert is_replaced.wait(10)
        return read_index(*arguments)

    replace_store(path, range(1000))
    monkeypatch.setattr(json_files, "read_index", held_up)
    store = JsonStore(path)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(store.get, "k01000")
        assert is_reading.wait(10)
        replace_store(path, range(1, 1001))
        second = pool.submit(store.get, "k00500")
        is_replaced.set()
    assert (first.result().session_id, second.result().session_id) == ("s01000", "s00500")
    assert (store.get("k00500").session_id, store.get("k00000")) == ("s00500", None)


async def test_each_version_of_a_json_store_is_parsed_once_and_off_the_event_loop(home, monkeypatch):
    threads, read_index = [], json_files.read_index
    monkeypatch.setattr(
        json_files, "read_index", lambda *given: threads.append(threading.get_ident()) or read_index(*given)
    )
    home.release(OLD)
    for count in (1, 22):
        home.talked(last=NOW, compactionCount=count)
        assert f"times: {count}" in str(await home.say("/session status", at=NOW))
        assert (await home.say("/session why", at=NOW)).ok
    assert len(threads) == 2 and threading.get_ident() not in threads


def test_a_changing_json_store_reads_as_the_json_module_reads_it(tmp_path):
    chance, path, entries = random.Random(12), tmp_path / "sessions.json", {}
    store = JsonStore(path)

    def word():
        return "".join(chance.choices('a"\\{},: \n中😀', k=chance.randrange(3)))

    for step in range(200):
        entry = {"updatedAt": chance.choice([1, 12, 123]), word(): [{word(): word()}]}
        entries[word()] = chance.choice([entry, entry, None])
        text = json.dumps(entries, indent=chance.choice([2, 2, None]), ensure_ascii=chance.random() < 0.2)
        path.write_text(text[: chance.randrange(len(text))], encoding="utf-8")
        with pytest.raises(Problem):
            store.stamps()
        # The padding makes each version's size new, whatever the file system's clock does.
        data = text.encode(chance.choice(["utf-8", "utf-8-sig"]))
        path.write_bytes(data.ljust(20_000 + step))
        expected = {key: entry for key, entry in entries.items() if entry}
        assert {key: store.get(key).raw for key in store.stamps()} == expected


@pytest.mark.parametrize("newest_first", [False, True])
def test_an_oversized_event_is_passed_over(tmp_path, newest_first):
    texts = ["first", "x" * MAX_EVENT_BYTES * 3, "last"]
    lines = [json.dumps({"message": {"role": "user", "content": text}}).encode() + b"\n" for text in texts]
    (tmp_path / "s.jsonl").write_bytes(b"".join(lines))
    found = JsonStore(tmp_path / "sessions.json").messages(Pointer("s"), 5, newest_first=newest_first)
    assert sorted((m.position, m.text[:9]) for m in found) == [
        (0, "first"),
        (len(lines[0] + lines[1]), "last"),
    ]
