"""/session help: the commands, from the table."""

from botcmds.call import Call
from botcmds.chat import Role
from botcmds.commands.table import COMMANDS
from botcmds.i18n import t
from botcmds.reply import Reply
from botcmds.text import Text, code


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
