"""/session help: the commands, from the table."""

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop, t
from botcmds.base.reply import Reply
from botcmds.base.text import Text, code
from botcmds.core.call import Call
from botcmds.core.command import Command, Effect

HELP = Command(
    "session help",
    Role.MEMBER,
    gettext_noop("List the commands"),
    personal=True,
    spellings=("帮助",),
    effect=Effect.LOOKS,
)


async def show_help(call: Call) -> Reply:
    lines = [t("🧭 Why the assistant forgets, and what to do about it")]
    for role, title in {
        Role.MEMBER: t("Everyone"),
        Role.ADMIN: t("Admins"),
        Role.OWNER: t("The owner"),
    }.items():
        lines += [Text(), title]
        lines += [code(c.usage) + " " + t(c.description) for c in call.context.commands if c.role is role]
    return Reply([*lines, Text(), t("`/sess` works in place of `/session`.")])
