"""The owner's side of a config edit."""

from botcmds.base.chat import ChatType
from botcmds.openclaw.policy.resolve import resolve_policy


async def confirmed(say, command, *place, **options):
    """Ask, confirm, and give the preview."""
    preview = await say(command, *place, **options)
    assert "confirm" in preview.data, str(preview)
    done = await say(preview.data["confirm"], *place, **options)
    assert done.ok, str(done)
    return preview


def in_effect(traits, session, channel, chat_type):
    """The daily hour and the idle limit. A century counts as no limit."""
    policy = resolve_policy(traits, session, channel, ChatType(chat_type))
    idle = policy.idle_limit if policy.idle_limit != 52_560_000 else None
    return policy.at_hour if policy.mode == "daily" else None, idle
