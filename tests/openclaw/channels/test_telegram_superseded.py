"""Traces as 2026.9.6 leaves them, in races too narrow for tests/gateway/test_lost_messages.py to aim at."""

import json
import sqlite3
from contextlib import closing

import pytest

from botcmds.base.chat import Chat
from botcmds.openclaw.channels.telegram import Claim, queue_name
from botcmds.openclaw.channels.telegram_superseded import superseded_by

LANE = "telegram:111"
COMMAND = Claim("9", LANE, 5000, 5030, {"message": {"message_id": 9}})
SCHEMA = """
create table channel_ingress_events (queue_name, event_id, lane_key, received_at, completed_at);
create table plugin_state_entries (plugin_id, namespace, entry_key, value_json, created_at);
"""


def dropped(path, updates, aborted=()):
    """Each update is when it came, when its row was closed, and whether it bears a turn's mark."""
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(SCHEMA)
        for number, (came, closed, is_marked) in enumerate(updates, start=1):
            row = (queue_name("default"), str(number), LANE, came, closed)
            db.execute("insert into channel_ingress_events values (?, ?, ?, ?, ?)", row)
            message = json.dumps({"sourceMessage": {"message_id": number, "from": {"is_bot": False}}})
            key = json.dumps(["account", "default", "bot", "7", "message", "111", number])
            cached = ("telegram", "telegram.message-cache", f"a:default:111:{number}", message, came + 10)
            mark = ("telegram-message-dispatch-dedupe", "", "", json.dumps({"key": key}), came + 400)
            entries = [cached, mark] if is_marked else [cached]
            db.executemany("insert into plugin_state_entries values (?, ?, ?, ?, ?)", entries)
    found = superseded_by(COMMAND, Chat("telegram", "111", False), path, set(aborted))
    return [message["message_id"] for message in found]


@pytest.mark.parametrize(
    ("updates", "aborted", "expected"),
    [
        pytest.param([(4800, 5020, False)], [], [1], id="still-waiting"),
        pytest.param([(4500, 5020, True)], [], [], id="taken-up-just-in-time"),
        pytest.param([(4500, 5020, True)], ["1"], [1], id="called-off-as-it-began"),
        pytest.param([(4400, 5020, True), (4500, 5021, True)], ["2"], [1, 2], id="two-in-one-turn"),
        pytest.param([(4000, 4400, False)], ["1"], [], id="stopped-earlier"),
        pytest.param([(4800, None, False)], [], [], id="left-waiting"),
        pytest.param([(1000, 5020, False), (2000, 2400, False)], [], [1], id="talk-during-the-wait"),
        pytest.param([(4800, 4995, False), (4990, 5020, False)], [], [1, 2], id="by-a-dropped-command"),
    ],
)
def test_which_messages_a_command_displaced(tmp_path, updates, aborted, expected):
    assert dropped(tmp_path / "state.sqlite", updates, aborted) == expected


def test_a_release_without_the_queue_has_dropped_nothing(tmp_path):
    assert superseded_by(COMMAND, Chat("telegram", "111", False), tmp_path / "none.sqlite", set()) == []
    assert list(tmp_path.iterdir()) == []
