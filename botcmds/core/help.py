"""/session help: the commands, from the table."""

from botcmds.base.chat import Role
from botcmds.base.i18n import t
from botcmds.base.reply import Reply
from botcmds.base.text import Text, code
from botcmds.core.call import Call
from botcmds.core.command import COMMANDS


async def help_(call: Call) -> Reply:
    lines = [t("🧭 Why the assistant forgets, and what to do about it")]
    for role, title in {
        Role.MEMBER: t("Everyone"),
        Role.ADMIN: t("Admins"),
        Role.OWNER: t("The owner"),
    }.items():
        lines += [Text(), title]
        lines += [code(c.usage) + " " + t(c.description) for c in COMMANDS if c.role is role]
    return Reply([*lines, Text(), t("`/sess` works in place of `/session`.")])
