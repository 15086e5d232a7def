"""Reading OpenClaw's record of a memory file. tests/gateway/test_memory_trust.py checks the real one."""

import pytest

from botcmds.openclaw.memory.files import Obstacle, find_memory
from botcmds.openclaw.memory.trust import Trust, workspace_name
from tests.support.home import OLD, view_of
from tests.support.stores import record_write


def found(home):
    return find_memory(view_of(home.context), "main")


@pytest.mark.parametrize(
    ("written", "content", "trust"),
    [
        ("茶\n", "茶\n".encode(), Trust.TRUSTED),
        ("\ufefftea\r\n", b"\xef\xbb\xbftea\r\n", Trust.TRUSTED),
        ("tea \ufffd", b"tea \xff", Trust.TRUSTED),
        ("", None, Trust.TRUSTED),
        ("tea\n", b"\xef\xbb\xbftea\n", Trust.EDITED),
        ("tea\n", b"tea\r\n", Trust.EDITED),
        ("tea\n", None, Trust.EDITED),
    ],
)
async def test_the_file_is_compared_as_openclaw_decodes_it(home, written, content, trust):
    path = home.workspace / "MEMORY.md"
    if content is not None:
        path.write_bytes(content)
    record_write(home.state, path, written)
    assert (found(home).trust, found(home).obstacle) == (trust, None)


async def test_only_the_files_own_record_counts(home):
    assert found(home).trust is Trust.UNTRACKED
    record_write(home.state, home.workspace / "USER.md", "", "untrusted")
    record_write(home.state, home.state / "workspace-work" / "MEMORY.md", "", "untrusted")
    assert found(home).trust is Trust.UNTRACKED
    record_write(home.state, home.workspace / "MEMORY.md", "", "untrusted")
    assert (found(home).trust, found(home).obstacle) == (Trust.UNTRUSTED, Obstacle.UNTRUSTED)


async def test_an_older_release_has_no_guard(home):
    home.release(OLD)
    record_write(home.state, home.workspace / "MEMORY.md", "", "untrusted")
    assert (found(home).trust, found(home).obstacle) == (Trust.UNTRACKED, None)


@pytest.mark.parametrize(
    "plugins",
    [
        {"enabled": False},
        {"slots": {"memory": "none"}},
        {"deny": ["memory-core"]},
        {"entries": {"memory-core": {"enabled": False}}},
    ],
)
async def test_without_a_memory_plugin_a_distrusted_file_is_loaded(home, plugins):
    home.configure(plugins=plugins)
    record_write(home.state, home.workspace / "MEMORY.md", "", "untrusted")
    assert (found(home).trust, found(home).obstacle) == (Trust.UNTRUSTED, None)


async def test_a_gateway_in_a_container_has_its_own_name_for_the_workspace(home):
    path, inside = home.workspace / "MEMORY.md", "/no such home/.openclaw/workspace"
    record_write(home.state, path, "", "untrusted", workspace=inside)
    assert found(home).trust is Trust.UNTRUSTED
    # After a move to another machine, the gateway knows both names and uses the new one.
    record_write(home.state, path, "")
    assert found(home).trust is Trust.TRUSTED


async def test_a_damaged_database_gives_no_answer(home):
    (home.state / "state").mkdir()
    (home.state / "state" / "openclaw.sqlite").write_bytes(b"not a database" * 100)
    assert found(home).trust is Trust.UNKNOWN


def test_windows_names_ignore_case():
    assert workspace_name(r"C:\Users\Mei\.openclaw\workspace", "nt") == "c:/users/mei/.openclaw/workspace"
    assert workspace_name("/Users/Mei/workspace", "posix") == "/Users/Mei/workspace"
