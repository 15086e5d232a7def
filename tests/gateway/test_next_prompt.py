"""The model of the next prompt against the request that the real gateway then sends.

BOTCMDS_TEST_STEPS and BOTCMDS_TEST_SEED choose the walk. An odd seed gives groups a history limit.
"""

import contextlib
import os

import pytest

from botcmds.app import App
from tests.gateway.prompt_walk import Place, Walk
from tests.support.telegram import USER, User, dm, group, topic

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module")]
GATEWAY = {"start": False}
STEPS = int(os.environ.get("BOTCMDS_TEST_STEPS", "3"))
SEED = int(os.environ.get("BOTCMDS_TEST_SEED", "1"))
LIMITED, STEADY, BULKY = User(222), User(333), User(444)


def config_for(gateway):
    is_new = gateway.release == "new"
    windows = {"model": 25_000, "small": 21_000} if is_new else {"model": 44_000, "small": 38_000}
    models = [
        {"id": name, "name": name, "contextWindow": size, "maxTokens": 1024} for name, size in windows.items()
    ]
    telegram = {
        "dms": {str(LIMITED.id): {"historyLimit": 3}, str(STEADY.id): {"historyLimit": 0}},
        **({"historyLimit": 4} if SEED % 2 else {}),
    }
    if is_new:
        people = [str(user.id) for user in (USER, LIMITED, STEADY, BULKY)]
        telegram |= {"allowFrom": people, "groups": {"*": {"requireMention": True}}}
    defaults = {
        "bootstrapMaxChars": 3000,
        "bootstrapTotalMaxChars": 6000,
        "compaction": {"keepRecentTokens": 2500},
    }
    return {
        "models": {"providers": {"loopback": {"models": models}}},
        "agents": {"defaults": defaults},
        "channels": {"telegram": telegram if is_new else telegram | {"enabled": False}},
        "session": {
            "dmScope": "per-channel-peer",
            "reset": {"mode": "idle", "idleMinutes": 600},
            "resetByType": {"thread": {"mode": "idle", "idleMinutes": 1}},
        },
    }


@contextlib.asynccontextmanager
async def walking(gateway):
    if gateway.process is None:
        gateway.write_config(config_for(gateway))
        await gateway.start()
    app = App(gateway.env)
    try:
        yield (walk := Walk(gateway, app, SEED))
    finally:
        await app.close()
    decided, unknown = (walk.count(of_files=False, decided=each) for each in (True, False))
    print(f"\nMessages: {decided} compared, {unknown} unknown. {dict(walk.tally)}\n{dict(walk.steps)}")
    print(f"overclaimed: {walk.overclaimed}\nmissed: {walk.missed}\nmistimed: {walk.mistimed}")
    assert walk.overclaimed == []
    assert walk.mistimed == []
    of_files = sum(name.endswith(".md") for _, _, name, _ in walk.missed)
    assert len(walk.missed) - of_files <= decided / 100
    assert of_files <= walk.count(of_files=True, decided=True) / 100
    assert decided > 2 * unknown


@pytest.mark.releases("new", "old")
async def test_the_compaction_comes_on_the_predicted_message(gateway):
    async with walking(gateway) as walk:
        place, predicted = Place(dm(STEADY), STEADY), []
        walk.reply_length = 3500
        while len(predicted) < 20:
            predicted.append((await walk.prompt(place)).messages_to_compaction)
            if await walk.say(place, 3900 if walk.is_new else 10_000):
                break
        print(predicted)
        # It takes two replies to show the pace.
        assert predicted[2:] == list(range(len(predicted) - 2, 0, -1))
        assert len(predicted) >= 4
        await walk.say(place)
        assert walk.tally["summary compaction"]


async def test_only_the_end_of_a_bulky_transcript_is_loaded(gateway):
    """Some 1,300 short turns do this under a window of 200,000 tokens. Here each reply is stored padded."""
    async with walking(gateway) as walk:
        place = Place(dm(BULKY), BULKY)
        gateway.model.id_padding = 66_000
        for _ in range(5 + STEPS // 20):
            await walk.say(place)
        gateway.model.id_padding = 0
        assert walk.tally["quoted load-limit"] + walk.tally["not load-limit"]


@pytest.mark.timeout(900 + 20 * STEPS)
@pytest.mark.releases("new", "old")
async def test_a_random_walk_agrees_with_every_request(gateway):
    async with walking(gateway) as walk:
        places = [Place(dm()), Place(group()), Place(topic()), Place(dm(LIMITED), LIMITED)]
        place = walk.random.choice(places)
        # However short the walk, it has a file and a rewind in it.
        opening = [walk.edit_file, walk.say, walk.say, walk.say, *[walk.rewind] * walk.is_new, walk.say]
        for action in opening:
            await walk.do(action, place)
        for _ in range(STEPS):
            await walk.step(place)
            place = walk.random.choice(places) if STEPS > 20 and walk.random.random() < 0.15 else place
        await walk.do(walk.say, place)
