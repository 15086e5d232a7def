"""Seeded configs that mix every rule about who gets in, and the people who then knock."""

from itertools import product

from botcmds.base.chat import Chat, Sender

PAIRED = "104"
PEOPLE = ("101", "102", "103", PAIRED)
ROOMS = {"telegram": ("-1001", "-1002"), "discord": ("501", "502"), "feishu": ("oc_a", "oc_b")}
GUILD, THREAD, ROLE = "900", "7", "88"
SPELLINGS = {
    "telegram": ("{}", "telegram:{}", "tg:{}", "TG:{}", " {} ", "user:{}", "tg:tg:{}", "@{}"),
    "discord": ("{}", "discord:{}", "user:{}", "<@{}>", "<@!{}>", "pk:{}", "discord:user:{}"),
    "feishu": (
        "ou_{}",
        "feishu:ou_{}",
        "lark:ou_{}",
        "user:ou_{}",
        "open_id:ou_{}",
        "OU_{}",
        "u{}",
        "feishu:user:ou_{}",
    ),
}
CREDENTIALS = {
    "telegram": {"botToken": "1:unused"},
    "discord": {"token": "unused"},
    "feishu": {"appId": "cli_unused", "appSecret": "unused", "resolveSenderNames": False},
}


def person(channel, number):
    if channel == "feishu":
        return Sender(f"ou_{number}", aliases=(f"u{number}",))
    return Sender(number, role_ids=(ROLE,) if number == PEOPLE[1] else ())


def visits(channel, accounts):
    for account, number in product(accounts, PEOPLE):
        sender = person(channel, number)
        for thread in (None, THREAD) if channel == "telegram" else (None,):
            yield Chat(channel, sender.id, False, thread, account), sender
        for room, thread in product(ROOMS[channel], (None,) if channel == "feishu" else (None, THREAD)):
            yield Chat(channel, room, True, thread, account, GUILD if channel == "discord" else None), sender


class Configs:
    def __init__(self, random, channel, release):
        self.random, self.channel, self.access_groups = random, channel, release == "new"
        self.older_dm_keys = release == "old"

    def make(self):
        """A config, and the accounts that it runs."""
        names = self.random.choice([[], [], ["default"], ["default", "work"]])
        block = self.account()
        if names:
            block["accounts"] = {name: self.account() for name in names}
        commands = self.some(
            ownerAllowFrom=lambda: self.people() + self.random.choice([[], ["slack:101"]]),
            allowFrom=lambda: self.keyed([self.channel, "*", "slack"], self.people),
        )
        config = {
            "channels": {self.channel: block, "defaults": self.some(groupPolicy=self.group_policy)},
            "commands": commands,
            **self.some(bindings=lambda: [{"agentId": "main", "match": self.match()}]),
        }
        if self.access_groups:
            members = self.keyed([self.channel, "*"], lambda: self.people(is_nested=True))
            config["accessGroups"] = {"team": {"type": "message.senders", "members": members}}
        return config, names or ["default"]

    def some(self, chance=0.45, /, **makers):
        return {key: make() for key, make in makers.items() if self.random.random() < chance}

    def keyed(self, keys, make):
        return self.some(**dict.fromkeys(keys, make))

    def match(self):
        return {
            "channel": self.channel,
            **self.some(0.8, accountId=lambda: self.random.choice(["work", "*"])),
        }

    def people(self, is_nested=False):
        spellings = SPELLINGS[self.channel]
        entries = [
            self.random.choice([spellings[0], self.random.choice(spellings)]).format(number)
            for number in self.random.sample(PEOPLE[:3], self.random.randrange(3))
        ]
        extras = ["*", *(["accessGroup:team"] if self.access_groups and not is_nested else [])]
        return entries + [extra for extra in extras if self.random.random() < 0.2]

    def group_policy(self):
        return self.random.choice(["open", "open", "allowlist", "allowlist", "disabled"])

    def dm_policy(self):
        return self.random.choice(
            ["pairing", "allowlist", "open", "pairing" if self.channel == "feishu" else "disabled"]
        )

    def switch(self):
        return self.some(0.12, enabled=lambda: self.random.random() < 0.4)

    def account(self):
        block = self.some(dmPolicy=self.dm_policy, allowFrom=self.people, groupPolicy=self.group_policy)
        if block.get("dmPolicy") in ("open", "allowlist"):
            # The schema asks for these.
            first = "*" if block["dmPolicy"] == "open" else person(self.channel, PEOPLE[0]).id
            block["allowFrom"] = [first, *self.people()]
        return CREDENTIALS[self.channel] | block | self.switch() | getattr(self, self.channel)()

    def telegram(self):
        def topic():
            return self.switch() | self.some(0.3, allowFrom=self.people, groupPolicy=self.group_policy)

        def topics():
            return self.keyed([THREAD, "*"], topic)

        def direct():
            traits = {"dmPolicy": self.dm_policy, "allowFrom": self.people, "requireTopic": lambda: True}
            return self.switch() | self.some(0.3, **traits, topics=topics)

        return self.some(
            groupAllowFrom=self.people,
            groups=lambda: self.keyed([*ROOMS["telegram"], "*"], lambda: topic() | self.some(topics=topics)),
            direct=lambda: self.keyed([PEOPLE[0], PAIRED, "*"], direct),
        )

    def discord(self):
        def members():
            roles = [[], [ROLE], [f"role:{ROLE}"], ["77"], ["*"]]
            return self.some(0.3, users=self.people, roles=lambda: self.random.choice(roles))

        def channels():
            return self.keyed([*ROOMS["discord"], THREAD, "*"], lambda: self.switch() | members())

        def guilds():
            return self.keyed([GUILD, "901", "*"], lambda: members() | self.some(channels=channels))

        def dm():
            return self.switch() | (self.some(0.3, allowFrom=self.people) if self.older_dm_keys else {})

        return self.some(0.7, guilds=guilds, dm=dm)

    def feishu(self):
        def rooms():
            return self.random.sample(["oc_a", "chat:oc_b", "feishu:oc_b", "OC_A", "user:oc_a", "*"], 2)

        def group():
            return self.switch() | self.some(allowFrom=self.people)

        return self.some(
            groupAllowFrom=rooms,
            groupSenderAllowFrom=self.people,
            groups=lambda: self.keyed([self.random.choice(["oc_a", "OC_A"]), "oc_b", "*"], group),
        )
