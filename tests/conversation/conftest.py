import re

import pytest

from botcmds.base.i18n import LOCALES, language, language_written, t
from botcmds.core import scheduler
from tests.conversation.discord import DiscordDriver
from tests.conversation.feishu import FeishuDriver
from tests.conversation.telegram import TelegramDriver
from tests.support.home import serving

DRIVERS = {"telegram": TelegramDriver, "discord": DiscordDriver, "feishu": FeishuDriver}
SESSION = {"reset": {"mode": "idle", "idleMinutes": 600}, "resetByType": {"thread": {"mode": "daily"}}}


@pytest.fixture(params=LOCALES)
def lang(request):
    return request.param


@pytest.fixture
def shows(lang):
    """Whether a message has this wording in the test's language. A value that is left out may be anything."""

    def shows(seen, message, **values):
        with language(lang):
            anything = dict.fromkeys(re.findall(r"{(\w+)}", message), "\0")
            worded = {name: value() if callable(value) else value for name, value in values.items()}
            wording = str(t(message, **anything | worded))
        assert (language_written(wording) == "zh") == (lang == "zh")
        return re.search(".*".join(map(re.escape, wording.split("\0"))), seen.text) is not None

    return shows


@pytest.fixture(params=DRIVERS)
async def chat(request, home, lang, monkeypatch):
    """A companion on one platform's real SDK, beside an OpenClaw home that admits the driver's people."""
    monkeypatch.setattr(scheduler, "FIRST_RETRY_SECONDS", 0.05)
    async with DRIVERS[request.param]() as driver:
        # Feishu tells no bot the language of a person's app.
        driver.locale = lang
        home.env |= driver.env | ({"BOTCMDS_LANGUAGE": lang} if driver.channel == "feishu" else {})
        commands = {"ownerAllowFrom": [f"{driver.channel}:{driver.users['owner']}"]}
        home.configure(session=SESSION, channels={driver.channel: driver.assistant}, commands=commands)
        async with serving(home.app):
            await driver.connected()
            yield driver
        await home.restart()
