"""Every command, declared once. The parser, help, menus and reference page derive from this."""

from dataclasses import dataclass

from botcmds.base.chat import Role
from botcmds.base.i18n import gettext_noop

ALIASES = {"sess": "session"}


@dataclass(frozen=True)
class Argument:
    name: str
    description: str
    required: bool = False
    choices: tuple[str, ...] = ()
    bounds: tuple[int, int] | None = None
    """Set for a whole number."""
    prefix: str = ""
    """Typed before the value."""

    @property
    def usage(self) -> str:
        shown = self.prefix + ("|".join(self.choices) or f"<{self.name}>")
        return shown if self.required else f"[{shown}]"


@dataclass(frozen=True)
class Command:
    path: str
    role: Role
    """The least role. A handler may ask for more, for some of what it does."""
    handler: str
    """`module:function` under botcmds.commands, imported when first used."""
    description: str
    arguments: tuple[Argument, ...] = ()
    leaf: str = ""
    """An optional last word, for menus in which a command cannot also have subcommands."""
    personal: bool = False
    """Its replies are of use to the asker alone."""

    @property
    def usage(self) -> str:
        return " ".join([f"/{self.path}", *(argument.usage for argument in self.arguments)])

    def typed(self, values: dict[str, object]) -> str:
        """The command line that a menu's filled-in options stand for."""
        given = [f"{a.prefix}{values[a.name]}" for a in self.arguments if values.get(a.name) is not None]
        return " ".join(filter(None, [f"/{self.path}", self.leaf, *given]))


ROOTS = {
    "session": gettext_noop("When this conversation resets, and why"),
    "remember": gettext_noop("Pin a fact for the assistant"),
    "forget": gettext_noop("Remove a pinned fact"),
    "probe": gettext_noop("Find the turn at which the assistant forgets"),
}

COMMANDS = (
    Command(
        "session status",
        Role.MEMBER,
        "status:status",
        gettext_noop("When this conversation resets, and by which rule"),
        (Argument("time", gettext_noop("Forecast for a time of day, such as 09:00"), prefix="at "),),
        personal=True,
    ),
    Command(
        "session why",
        Role.MEMBER,
        "why:why",
        gettext_noop("Why the assistant forgot, from the evidence"),
        personal=True,
    ),
    Command(
        "session resume", Role.ADMIN, "resume:resume", gettext_noop("Bring the previous conversation back")
    ),
    Command(
        "session notify",
        Role.MEMBER,
        "notify:notify",
        gettext_noop("Be told of resets in this chat"),
        (Argument("setting", gettext_noop("on, off, or a warning such as: before 10m")),),
    ),
    Command(
        "session policy",
        Role.MEMBER,
        "policy:policy",
        gettext_noop("The reset rules, which one wins, and their traps"),
        leaf="show",
        personal=True,
    ),
    Command(
        "session policy idle",
        Role.ADMIN,
        "timeout:idle",
        gettext_noop("Give this group a shorter idle timeout"),
        (Argument("duration", gettext_noop("Such as 30m, 2h or 1h30m")),),
    ),
    Command(
        "session policy default",
        Role.ADMIN,
        "timeout:default",
        gettext_noop("Remove this chat's own timeout"),
    ),
    Command(
        "session policy set",
        Role.OWNER,
        "policy_edit:set_rule",
        gettext_noop("Change a reset rule in OpenClaw's config"),
        (
            Argument("target", gettext_noop("dm, group, thread, a channel or all"), required=True),
            Argument("rule", gettext_noop("idle 7d, daily 4 or never"), required=True),
        ),
        personal=True,
    ),
    Command(
        "session policy preset",
        Role.OWNER,
        "policy_edit:preset",
        gettext_noop("Apply a ready-made set of reset rules"),
        (
            Argument(
                "name", gettext_noop("Which preset"), required=True, choices=("personal", "heavy", "support")
            ),
        ),
        personal=True,
    ),
    Command(
        "session policy queue",
        Role.OWNER,
        "policy_edit:queue",
        gettext_noop("Choose what happens to messages sent during a reply"),
        (
            Argument(
                "mode",
                gettext_noop("The queue mode"),
                required=True,
                choices=("steer", "collect", "followup"),
            ),
            Argument("wait", gettext_noop("How long to wait for more, such as 500ms")),
        ),
        personal=True,
    ),
    Command(
        "session policy undo",
        Role.OWNER,
        "policy_edit:undo",
        gettext_noop("Revert the last config edit"),
        personal=True,
    ),
    Command(
        "session log",
        Role.MEMBER,
        "history:log",
        gettext_noop("This chat's recent changes and resets"),
        personal=True,
    ),
    Command(
        "session confirm",
        Role.MEMBER,
        "confirm:confirm",
        gettext_noop("Confirm a change that is waiting"),
        (Argument("code", gettext_noop("The code from the question"), required=True),),
    ),
    Command("session help", Role.MEMBER, "help:help_", gettext_noop("List the commands"), personal=True),
    Command(
        "remember",
        Role.MEMBER,
        "remember:remember",
        gettext_noop("Pin a fact for the assistant, or list the pins"),
        (
            Argument("to", gettext_noop("Who gets it"), choices=("here", "me", "memory"), prefix="to:"),
            Argument("fact", gettext_noop("What to remember")),
        ),
    ),
    Command(
        "forget",
        Role.MEMBER,
        "forget:forget",
        gettext_noop("Remove a pinned fact"),
        (Argument("id", gettext_noop("A pin's id, all, or undo"), required=True),),
    ),
    Command(
        "probe",
        Role.ADMIN,
        "probe:run",
        gettext_noop("Find the turn at which the assistant forgets, and why"),
        (
            Argument("turns", gettext_noop("How many turns (12 by default)"), bounds=(3, 60)),
            Argument("pad", gettext_noop("Characters added to each turn"), bounds=(0, 20_000), prefix="pad:"),
            Argument("expect", gettext_noop("A word that every reply must contain"), prefix="expect:"),
            Argument("opening", gettext_noop("Your own opening message")),
        ),
        leaf="run",
    ),
    Command("probe stop", Role.ADMIN, "probe:stop", gettext_noop("Stop the running probe")),
    Command("probe last", Role.ADMIN, "probe:last", gettext_noop("Show the last probe's report")),
    Command("probe compare", Role.ADMIN, "probe:compare", gettext_noop("Compare the last two probes")),
    Command(
        "probe memory",
        Role.OWNER,
        "probe_memory:memory",
        gettext_noop("Follow a fact that should have been remembered"),
        (Argument("words", gettext_noop("Words from that fact"), required=True),),
        personal=True,
    ),
    Command(
        "probe overnight",
        Role.ADMIN,
        "overnight:overnight",
        gettext_noop("Report tomorrow whether this conversation survived the night"),
    ),
)

BY_PATH = {command.path: command for command in COMMANDS}
