"""Fitting a reply to the assistant's own chats, where what is typed or pressed passes through OpenClaw."""

import re
from dataclasses import replace

from botcmds.base.chat import Chat
from botcmds.base.reply import Reply
from botcmds.base.text import Span, Text
from botcmds.openclaw.channels import channel_named, resolve_account
from botcmds.openclaw.config.accounts import account_config
from botcmds.openclaw.view import View

_SESSION = re.compile(r"^/session(?= )")


def for_assistant_chat(reply: Reply, chat: Chat, view: View | None) -> Reply:
    """Suggest only commands that will arrive, and offer only buttons that will."""
    channel = channel_named(chat.channel)
    if reply.buttons and view:
        account = account_config(
            view.data, chat.channel, resolve_account(view.data, chat.channel, chat.account)
        )
        if not channel.passes_presses(account, chat):
            reply = reply.without_buttons()
    # OpenClaw refuses its own `/session` to most of a group, and older releases keep it to themselves.
    if chat.is_group or not channel.typed_session_arrives or (view and not view.traits.dispatch_hook):
        reply = replace(reply, lines=[_aliased_line(line) for line in reply.lines])
    elif channel.pressed_session_is_safe:
        return reply
    return replace(reply, buttons=[replace(each, command=_aliased(each.command)) for each in reply.buttons])


def _aliased(command: str) -> str:
    return _SESSION.sub("/sess", command)


def _aliased_line(line: Text) -> Text:
    return Text(tuple(Span(_aliased(span.text), True) if span.is_code else span for span in line.spans))
