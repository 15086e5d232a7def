"""The conversation suite on Telegram."""

import re
from dataclasses import replace

from tests.conversation.driver import Seen
from tests.support.telegram import TelegramServer, User, dm, supergroup, topic

PEOPLE = {"owner": User(111), "admin": User(222), "member": User(333), "stranger": User(444)}
GROUP, THREAD = supergroup(-100123), topic(42, -100777)


class TelegramDriver:
    channel = "telegram"
    locale = "en"

    def __init__(self):
        self.server = TelegramServer()
        self.bot, self.assistant_bot = self.server.add_bot(), self.server.add_bot("assistant_bot")
        self.users = {who: str(user.id) for who, user in PEOPLE.items()}
        self.keys = {
            "group": f"agent:main:telegram:group:{GROUP.id}",
            "thread": f"agent:main:telegram:group:{THREAD.id}:topic:42",
        }
        for chat in (GROUP, THREAD):
            self.server.promote(PEOPLE["admin"], chat)

    async def __aenter__(self):
        await self.server.__aenter__()
        self.env = {"BOTCMDS_TELEGRAM_TOKEN": self.bot.token, "BOTCMDS_TELEGRAM_API_ROOT": self.server.url}
        self.assistant = {
            "botToken": self.assistant_bot.token,
            "apiRoot": self.server.url,
            "dmPolicy": "allowlist",
            "allowFrom": [self.users["owner"]],
            "groups": {"*": {}},
            "groupAllowFrom": [id_ for who, id_ in self.users.items() if who != "stranger"],
        }
        return self

    async def __aexit__(self, *exc_info):
        await self.server.__aexit__(*exc_info)

    async def connected(self):
        await self.bot.called("getUpdates")

    def _person(self, who):
        return replace(PEOPLE[who], language_code=self.locale)

    async def say(self, text, where="dm", who="owner"):
        chat = {"dm": dm(PEOPLE[who]), "group": GROUP, "thread": THREAD}[where]
        self.server.say(text, chat, user=self._person(who), to=self.bot)

    async def press(self, seen, command, who="owner"):
        label = next(label for label, data in seen.raw.buttons.items() if data == command)
        self.server.press(seen.raw, label, user=self._person(who))

    async def redeliver(self):
        self.bot.deliver(
            **{name: value for name, value in self.bot.updates[-1].items() if name != "update_id"}
        )

    async def seen(self, timeout=20):
        call = await self.bot.next_sent(timeout)
        where = "thread" if call.went_to(THREAD) else "group" if call.went_to(GROUP) else "dm"
        upload = call.params.get("document")
        outside_code = re.sub(r"<code>.*?</code>", "", call.params.get("text", ""), flags=re.DOTALL)
        return Seen(
            call.text,
            where,
            list(call.buttons.values()),
            {upload.name: upload.content} if upload else {},
            call.method == "editMessageText",
            bool(re.search(r"(?<!\w)@[A-Za-z]|<a ", outside_code)),
            call,
            call.result["message_id"],
        )

    def fail_next_send(self, fault):
        self.bot.fail("sendMessage", int(fault), **({"retry_after": 1} if fault == "429" else {}))

    async def drop_connection(self):
        self.bot.drop("getUpdates")
        self.bot.deliver()  # Ends the poll that is waiting, so that the next one is cut.
        await self.bot.calls.wait_for(lambda call: call.error == "dropped")
