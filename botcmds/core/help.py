"""/session help: a few tasks with examples and, on request, every command."""

from botcmds.base.chat import Role, Way
from botcmds.base.i18n import current_language, gettext_noop, t
from botcmds.base.reply import Button, Reply
from botcmds.base.spelling import fold
from botcmds.base.text import Text, code, join
from botcmds.core.call import Call
from botcmds.core.command import SESSION_SPELLING, Argument, Command, Effect
from botcmds.openclaw.channels import channel_named

HELP = Command(
    "session help",
    Role.MEMBER,
    gettext_noop("What you can ask, with examples"),
    (Argument("which", gettext_noop("Every command"), choices=("all",), spellings=("全部",)),),
    personal=True,
    spellings=("帮助",),
    effect=Effect.LOOKS,
)
_TASKS = {
    "session status": (gettext_noop("What does it still know, and for how long?"), ""),
    "session why": (gettext_noop("It has forgotten something"), ""),
    "recall": (gettext_noop("Find what you told it"), gettext_noop("the spare key")),
    "remember": (gettext_noop("Make it remember"), gettext_noop("I am allergic to sesame")),
    "session resume": (gettext_noop("Bring an earlier conversation back"), ""),
}


async def show_help(call: Call) -> Reply:
    lines, table = [t("🧭 Why the assistant forgets, and what to do about it")], call.context.commands
    if not (call.arguments and HELP.arguments[0].choice(fold(call.arguments))):
        for path, (task, example) in _TASKS.items():
            if command := table.by_path.get(path):
                typed = f"{_name(call, command)} {t(example) if example else ''}".strip()
                lines += [Text(), t(task), code(typed)]
        return Reply(lines, buttons=[Button(t("Every command"), "/session help all")])
    for role, title in {
        Role.MEMBER: t("Everyone"),
        Role.ADMIN: t("Admins"),
        Role.OWNER: t("The owner"),
    }.items():
        lines += [Text(), title]
        for command in (command for command in table if command.role is role):
            name = _name(call, command)
            words = " ".join([name, *(argument.chinese_usage for argument in command.arguments)])
            in_chinese = code(words) if current_language() == "zh" and words != command.usage else ""
            lines.append(join(" ", [code(command.usage), in_chinese, t(command.description)]))
    return Reply([*lines, Text(), t("`/sess` works in place of `/session`.")])


def _name(call: Call, command: Command) -> str:
    """In Chinese words for those who write Chinese, as far as such a line reaches botcmds."""
    if current_language() != "zh" or not command.spellings:
        return f"/{command.path}"
    root, _, below = command.path.partition(" ")
    # A menu, a Telegram group and an older release's plugin get only Latin names.
    is_picky = call.chat.is_group and channel_named(call.chat.channel).groups_take_latin_commands
    if is_picky or call.chat.way is Way.COMPANION or not call.view.traits.dispatch_hook:
        return f"/{root} {command.spellings[0]}" if below else f"/{root}"
    if command.spellings[0] in call.context.commands.spellings():
        return f"/{command.spellings[0]}"
    return f"/{SESSION_SPELLING if root == 'session' else root} {command.spellings[0]}"
