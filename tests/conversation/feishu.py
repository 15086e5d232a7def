"""The conversation suite's driver for Feishu."""

from tests.conversation.driver import Seen
from tests.support.feishu import GROUP, FeishuServer


class FeishuDriver:
    channel = "feishu"

    async def __aenter__(self):
        self.server = await FeishuServer().__aenter__()
        self.bot, self.assistant_app = self.server.add_app("companion"), self.server.add_app("assistant")
        self.topic = self.server.open_topic()
        self.users = {
            who: self.assistant_app.open_id(who) for who in ("owner", "admin", "member", "stranger")
        }
        group = f"agent:main:feishu:group:{GROUP}"
        self.keys = {"group": group, "thread": f"{group}:topic:{self.topic['root_id']}"}
        self.env = self.server.env(self.bot)
        self.assistant = {
            "appId": self.assistant_app.app_id,
            "appSecret": self.assistant_app.secret,
            "domain": self.server.url,
            "dmPolicy": "allowlist",
            "allowFrom": [self.users["owner"]],
            "groupPolicy": "allowlist",
            "groupAllowFrom": [GROUP],
            "groupSenderAllowFrom": [self.users[who] for who in ("owner", "admin", "member")],
            "groupSessionScope": "group_topic",
        }
        self._read = 0
        return self

    async def __aexit__(self, *exc_info):
        await self.server.__aexit__(*exc_info)

    async def connected(self):
        await self.server.connected(self.bot)

    async def say(self, text, where="dm", who="owner"):
        threading = self.topic if where == "thread" else {}
        await self.server.say(self.bot, text, "dm" if where == "dm" else GROUP, who, **threading)

    async def press(self, seen, command, who="owner"):
        await self.server.press(self.bot, seen.raw, command, who)

    async def redeliver(self):
        await self.server.send_event(self.bot, self.server.last_event)

    async def seen(self, timeout=20):
        message = await self.bot.sent.wait_for(since=self._read, timeout=timeout)
        self._read += 1
        in_topic = message.thread_id == self.topic["thread_id"]
        return Seen(
            message.text,
            "dm"
            if message.is_dm
            else "thread"
            if in_topic
            else "another topic"
            if message.thread_id
            else "group",
            list(message.buttons),
            dict([message.file] if message.file else []),
            message.is_edit,
            message.pings,
            message,
            message.id,
        )

    def fail_next_send(self, fault):
        self.bot.faults.append(int(fault))

    async def drop_connection(self):
        await self.server.drop(self.bot)
