"""Random walks beside a real OpenClaw: pins never cost the assistant its memory, and never travel.

CI takes a short walk. For a long one, set BOTCMDS_TEST_STEPS=200 and any BOTCMDS_TEST_SEED, and pass `-s`.
"""

import os

import pytest

from tests.gateway.pin_walk import GUEST, WITH_BOTCMDS, WITHOUT_BOTCMDS, Walk
from tests.support.gateway import PATIENCE
from tests.support.telegram import USER

SEED = int(os.environ.get("BOTCMDS_TEST_SEED", "1"))
STEPS = int(os.environ.get("BOTCMDS_TEST_STEPS", "0"))
pytestmark = [
    pytest.mark.gateway,
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.timeout(3 * PATIENCE + 30 * STEPS),
]
GATEWAY = {
    "config": {
        "session": {"dmScope": "per-channel-peer"},
        "channels": {"telegram": {"allowFrom": [str(USER.id), str(GUEST.id)]}},
    }
}


async def test_the_oracle_agrees_with_a_gateway_that_has_no_botcmds(gateway):
    opening = ["assistant_adds", "edit_by_hand", "assistant_adds", "take_the_way_out", "guest_has_it_write"]
    walk = Walk(gateway, SEED, WITHOUT_BOTCMDS)
    await walk.run(STEPS or len(opening), opening)
    print(dict(walk.seen))
    assert walk.seen["loaded"] and walk.seen["left out"]


async def test_pins_reach_their_audience_and_cost_nothing(gateway):
    opening = [
        *("assistant_adds", "pin_in_memory", "pin_in_a_room", "assistant_adds_private_words"),
        *("assistant_summarises", "pin_for_the_owner", "forget", "undo", "edit_by_hand", "pin_in_memory"),
        *("assistant_adds", "stop_botcmds", "take_the_way_out"),
    ]
    walk = Walk(gateway, SEED, WITH_BOTCMDS)
    await walk.run(STEPS or 20, opening)
    print(dict(walk.seen))
    checked = ("loaded", "left out", "pin reached", "pin reached while stopped", "forgotten and gone")
    assert all(walk.seen[each] for each in checked)
