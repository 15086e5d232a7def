"""Doctor's check that an agent's memory files are loaded, and will stay so."""

from collections.abc import Iterator

from botcmds.base.i18n import t
from botcmds.base.text import code
from botcmds.core.access import how_to_add_owner
from botcmds.core.platforms import Check
from botcmds.openclaw.channels.owners import openclaw_owners
from botcmds.openclaw.config.accounts import DEFAULT_ACCOUNT
from botcmds.openclaw.memory.files import Obstacle, find_memory, find_profile, is_in_doubt
from botcmds.openclaw.memory.trust import is_enforced
from botcmds.openclaw.view import View
from botcmds.sessions.memory_warnings import no_owner_line, obstacle_lines, risk_lines


def memory_checks(view: View, channels: list[str]) -> Iterator[Check]:
    for agent in view.agents():
        memory = find_memory(view, agent)
        profile = find_profile(view, agent, memory)
        for file in (memory, profile):
            is_distrusted = file.obstacle is Obstacle.UNTRUSTED
            obstacle = obstacle_lines(file) if is_distrusted or file is memory else []
            if lines := obstacle or risk_lines(view, file):
                # The other obstacles may be what the owner wants. This one never is.
                yield Check(
                    not is_distrusted, t("{label}: {text}", label=code(agent), text=lines[0]), lines[1]
                )
            elif file is memory and memory.length() and not is_in_doubt(view, memory):
                yield Check(True, t("Nothing keeps `{path}` out of the prompt.", path=memory.path))
    for channel in channels if is_enforced(view) else []:
        if not openclaw_owners(view, channel, DEFAULT_ACCOUNT):
            text = t("{label}: {text}", label=channel, text=no_owner_line())
            yield Check(True, text, how_to_add_owner(view, channel, "<id>"))
