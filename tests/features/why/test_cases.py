"""The right answer to each situation in tests/data/cases."""

import pytest

from botcmds.base.chat import Chat
from tests.support.cases import USERS_DM, open_case

WHY = {
    "backend-switch": (USERS_DM, "backend-switch", "from openrouter/kimi to claude-cli/sonnet"),
    "cli-fallback-blamed-on-daily": (USERS_DM, "reset-model", "its fallback, claude-cli/opus"),
    "cron-message": (Chat("discord", "555", True), "scheduled-job", "not in this conversation"),
    "dmscope-changed": (USERS_DM, "dm-scope", "last used today 08:30"),
    "empty-compaction-summary": (USERS_DM, "compaction", "That summary is empty"),
    "feishu-topic-split": (Chat("feishu", "oc_c", True, "om_1"), "topic-split", "as two conversations"),
    "memory-search-paused": (USERS_DM, "memory-search", "memory search is broken"),
    "ollama-4096": (USERS_DM, "request-cut", "Ollama is cutting every request to 4,096 tokens"),
    "other-channel-dm": (USERS_DM, "other-channel", "Because of session.dmScope"),
    "overflow-reset": (USERS_DM, "reset-overflow", "a reset after an overflow"),
    "plugin-memory-never-written": (USERS_DM, "memory-plugin", "memory-lancedb-pro keeps"),
    "pruned-session": (USERS_DM, "maintenance", "session.maintenance keeps a silent conversation for 2 d"),
    "store-not-imported": (USERS_DM, "old-store", "openclaw doctor --fix"),
    "why-misses-encoding": (USERS_DM, "memory-unreadable", "not UTF-8"),
    "workspace-moved": (USERS_DM, "workspace-moved", "agents.entries.main.workspace"),
}


@pytest.mark.parametrize("case", WHY)
async def test_why_names_the_cause(home, case):
    chat, cause, words = WHY[case]
    reply = await open_case(home, case)("/session why", chat)
    assert [each for each in reply.data["causes"] if each != "own-conversation"] == [cause]
    assert words in str(reply)
