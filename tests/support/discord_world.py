"""The one guild that the loopback Discord holds, as Discord's API describes it."""

from discord import Permissions

GUILD = "900000000000000001"
CATEGORY = "900000000000000002"
CHANNEL = "900000000000000003"
THREAD = "900000000000000004"
FORUM = "900000000000000005"
POST = "900000000000000006"
STAFF_ROLE = "900000000000000011"
HELPER_ROLE = "900000000000000012"
FOUNDER = "800000000000000000"
USERS = {
    "owner": "800000000000000001",
    "admin": "800000000000000002",
    "member": "800000000000000003",
    "stranger": "800000000000000004",
}
PLACES = {"group": CHANNEL, "thread": THREAD, "post": POST}
LONG_AGO = "2025-01-01T00:00:00+00:00"
EVERYONE = Permissions(view_channel=True, send_messages=True, use_application_commands=True).value
STAFF = Permissions(manage_guild=True).value


def user(id_, *, bot=False):
    name = next((who for who, known in USERS.items() if known == id_), f"user{id_[-4:]}")
    return {
        "id": id_,
        "username": name,
        "global_name": None,
        "discriminator": "0",
        "avatar": None,
        "bot": bot,
    }


def role(id_, name, permissions):
    looks = {"color": 0, "colors": {"primary_color": 0}, "hoist": False, "position": 0}
    return {"id": id_, "name": name, "permissions": str(permissions), "managed": False, **looks}


def channel(id_, name, type_, parent=None):
    where = {"guild_id": GUILD, "parent_id": parent, "position": 0}
    return {"id": id_, "name": name, "type": type_, "permission_overwrites": [], **where}


def thread(id_, name, parent):
    metadata = {"archived": False, "auto_archive_duration": 1440, "archive_timestamp": LONG_AGO}
    counts = {"message_count": 1, "member_count": 1}
    return channel(id_, name, 11, parent) | {"owner_id": FOUNDER, "thread_metadata": metadata, **counts}


class World:
    def __init__(self):
        roles = [role(GUILD, "@everyone", EVERYONE), role(STAFF_ROLE, "staff", STAFF)]
        roles.append(role(HELPER_ROLE, "helpers", 0))
        self.guild = {"id": GUILD, "name": "Workshop", "owner_id": FOUNDER, "roles": roles}
        self.roles = {USERS["admin"]: [STAFF_ROLE], USERS["member"]: [HELPER_ROLE]}
        channels = [
            channel(CATEGORY, "text", 4),
            channel(CHANNEL, "general", 0, CATEGORY),
            thread(THREAD, "plans", CHANNEL),
            channel(FORUM, "questions", 15, CATEGORY),
            thread(POST, "how", FORUM),
        ]
        self.channels = {each["id"]: each for each in channels}

    def member(self, id_):
        roles = self.roles.get(id_, [])
        return {
            "user": user(id_),
            "roles": roles,
            "joined_at": LONG_AGO,
            "flags": 0,
            "deaf": False,
            "mute": False,
        }

    def permissions(self, id_):
        return EVERYONE | (STAFF if STAFF_ROLE in self.roles.get(id_, []) else 0)

    def dm(self, bot_id, user_id):
        """Each bot has a DM channel of its own with each person."""
        id_ = f"7{bot_id[-8:]}{user_id[-9:]}"
        return self.channels.setdefault(id_, {"id": id_, "type": 1, "recipients": [user(user_id)]})

    def where(self, channel_id):
        return next((name for name, id_ in PLACES.items() if id_ == channel_id), "dm")

    def guild_create(self):
        inside = [each for each in self.channels.values() if "guild_id" in each]
        return self.guild | {
            "unavailable": False,
            "member_count": len(USERS),
            "members": [],
            "voice_states": [],
            "presences": [],
            "emojis": [],
            "channels": [each for each in inside if each["type"] != 11],
            "threads": [each for each in inside if each["type"] == 11],
        }
