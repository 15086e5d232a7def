"""What a released version stored opens whole. Never write these fixtures again: add new ones beside them."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from botcmds.features.pins.prompt import notes_for
from tests.support.home import DM, GROUP, GROUP_KEY, TOPIC, ms

DATA = Path(__file__).parents[1] / "data"
WRITTEN = "2027-01-05T10:00"


def unpack(home, version):
    path = Path(home.env["BOTCMDS_HOME"]) / "botcmds.sqlite"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.decompress((DATA / f"botcmds-{version}.sqlite.gz").read_bytes()))
    return path


@pytest.fixture
def released(home):
    (home.workspace / "MEMORY.md").write_bytes((DATA / "MEMORY-0.1.0.md").read_bytes())
    return unpack(home, "0.1.0")


def counts(connection):
    tables = connection.execute(
        "select name from sqlite_master where type = 'table' and name not like '%sqlite%'"
    )
    return {
        name: connection.execute(f"select count(*) from {name}").fetchone()[0]
        for (name,) in tables.fetchall()
    }


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
async def test_no_row_is_lost(home, version):
    with closing(sqlite3.connect(unpack(home, version))) as connection:
        before = counts(connection)
    assert sum(map(bool, before.values())) >= 12
    assert counts(home.context.db.connection).items() >= before.items()


@pytest.mark.parametrize(
    ("line", "chat", "expected"),
    [
        ("/remember", GROUP, "周五开会"),
        ("/session policy", TOPIC, "after 30 min idle, set for the whole group by 222"),
        ("/session notify", GROUP, "10 min"),
        ("/session log", GROUP, "daily at 04:00"),
        ("/probe last", GROUP, "Lost at turn 3"),
    ],
)
async def test_a_chat_finds_what_it_stored(home, released, line, chat, expected):
    assert expected in str(await home.say(line, chat, at=WRITTEN))


async def test_the_pinned_block_is_read_and_leaves_no_trace(home, released):
    pins = (await home.say("/remember")).data["pins"]
    assert [pin["text"] for pin in pins] == ["I like tea\nbut not coffee", "周五开会"]
    assert (await home.say("/forget p1 p2")).ok
    assert (home.workspace / "MEMORY.md").read_bytes() == b"# Memory\n\nThe user's own notes.\n"


async def test_pins_keep_their_audiences(home, released):
    pins = (await home.say("/remember")).data["pins"]
    assert [pin["to"] for pin in pins] == ["memory", "memory"]
    in_group = await notes_for(home.context, GROUP_KEY, GROUP)
    assert ("周五开会" in in_group, "tea" in in_group) == (True, False)
    assert (home.workspace / "MEMORY.md").read_bytes() == (DATA / "MEMORY-0.1.0.md").read_bytes()


@pytest.mark.parametrize(
    ("line", "chat", "expected"),
    [
        ("/remember", DM, "I like tea"),
        ("/remember", GROUP, "The lift is out"),
        ("/forget undo", GROUP, "Old fact"),
        ("/session policy", TOPIC, "after 30 min idle"),
        ("/session notify", GROUP, "10 min"),
        ("/session autorecall", GROUP, "Autorecall is on"),
        ("/probe last", GROUP, "Lost at turn 3"),
    ],
)
async def test_a_chat_finds_what_the_second_release_stored(home, line, chat, expected):
    unpack(home, "0.2.0")
    home.clock = lambda: ms(WRITTEN)
    assert expected in str(await home.say(line, chat, at=WRITTEN, lang="en"))
