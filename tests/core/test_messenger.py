from dataclasses import replace

import pytest

from botcmds.base.chat import Way
from botcmds.base.reply import Reply
from botcmds.base.text import code
from botcmds.core.messenger import NoWayToSend
from tests.support.home import DM
from tests.support.telegram import TelegramServer, dm


@pytest.mark.parametrize("way", [Way.BRIDGE, Way.COMPANION])
@pytest.mark.parametrize("present", [{Way.BRIDGE}, {Way.COMPANION}, {Way.BRIDGE, Way.COMPANION}])
async def test_an_unasked_message_goes_by_the_chats_own_way_or_else_the_other(home, way, present):
    async with TelegramServer() as telegram:
        bots = {Way.BRIDGE: telegram.add_bot("assistant_bot"), Way.COMPANION: telegram.add_bot()}
        telegram.say("hello", dm())
        if Way.BRIDGE in present:
            home.configure(
                channels={"telegram": {"botToken": bots[Way.BRIDGE].token, "apiRoot": telegram.url}}
            )
        if Way.COMPANION in present:
            token = bots[Way.COMPANION].token
            home.env |= {"BOTCMDS_TELEGRAM_TOKEN": token, "BOTCMDS_TELEGRAM_API_ROOT": telegram.url}
        await home.restart()
        await home.context.messenger.notify(replace(DM, way=way), Reply([code("hello")]))
        assert {each for each, bot in bots.items() if bot.sent} == ({way} if way in present else present)
        await home.restart()


async def test_with_no_bot_it_says_so(home):
    with pytest.raises(NoWayToSend, match="telegram"):
        await home.context.messenger.notify(DM, Reply([code("hello")]))
