"""MEMORY.md belongs to the user."""

import errno
import os
import stat

import pytest
from markdown_it import MarkdownIt

from botcmds.base import files
from botcmds.openclaw.memory.files import loaded_length
from tests.support.home import GROUP
from tests.support.stores import record_write

BLOCK = (
    "<!-- botcmds:pins:start newest=1 -->\n"
    "Pinned with /remember:\n"
    "- [p1, 2027-01-05] I take tea\n"
    "<!-- botcmds:pins:end -->\n"
)
AT = "2027-01-05T09:00"
# What stays above the block, and what below.
LAYOUTS = {
    "title": ("# Memory\n\n", "Likes cats.\n"),
    "no title": ("", "Likes cats.\n"),
    "front matter": ("---\ntags: [a]\n# comment\n---\n\n# Memory\n", "text\n\n---\n"),
    "front matter alone": ("---\n标题: 记忆\n---\n", "- a\n"),
    "toml front matter": ("+++\ntitle = 'x'\n+++\n", "text\n"),
    "rule, not front matter": ("", "---\n```\n---\n```\n"),
    "underlined title": ("Memory\n======\n\n", "text\n"),
    "comment and title": ("<!-- lint:\noff -->\n\n# Memory\n\n", "text\n"),
    "quoted introduction": ("# Memory\n\n", "> Long-term notes,\n> kept by hand.\n"),
    "diary": ("", "## 2026-03-01\n- a\n\n## 2026-03-02\n- b\n"),
    "diary of top headings": ("", "# 2026年3月1日\n- a\n\n# 2026年3月2日\n- b\n"),
    "table": ("# People\n", "| Who | What |\n|---|---|\n| Li | tea |\n"),
    "fence first": ("", "```sh\n# not a title\n```\n"),
    "example of the block": ("# Memory\n", f"```\n{BLOCK.replace('tea', 'milk')}```\n"),
    "emoji and Chinese": ("# 🧠 长期记忆\n\n", "## 偏好\n- 乌龙茶"),
    "indented code": ("# Memory\n\n", "    code\n"),
}
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_the_block_goes_after_the_title_and_leaves_no_trace(home, memory, layout):
    above, below = LAYOUTS[layout]
    for number, save in enumerate(SAVED_AS.values(), 1):
        block = BLOCK.replace("p1", f"p{number}").replace("=1", f"={number}")
        memory.write_bytes(save(above + below))
        reply = await home.say("/remember I take tea", at=AT)
        assert memory.read_bytes() == save(above + block + below)
        assert f" {loaded_length(memory.read_bytes().decode())} of 20,000" in str(reply)
        assert (await home.say(f"/forget {reply.data['id']}")).ok
        assert memory.read_bytes() == save(above + below)
    if "---" not in above:
        render = MarkdownIt("commonmark").enable("table").render
        assert render(above + BLOCK + below) == render(above) + render(BLOCK) + render(below)


@pytest.mark.parametrize("original", [None, b"", b"\xef\xbb\xbf", b"# Memory", b"\n\n", b"# M\r\na\nb \r"])
async def test_forgetting_the_last_pin_restores_the_original(home, memory, original):
    (home.workspace / "AGENTS.md").touch()
    if original is not None:
        memory.write_bytes(original)
    await home.say("/remember one")
    await home.say("/remember two")
    assert b"] one" in memory.read_bytes()
    assert (await home.say("/forget p1 p2")).ok
    assert (memory.read_bytes() if memory.exists() else None) == original


async def test_pins_survive_an_editor_that_changes_line_ends_and_a_formatter(home, memory):
    await home.say("/remember one\n\ntwo")
    formatted = memory.read_text("utf-8").replace("-->\n", "-->\n\n").replace("\n- [", "\n\n* [")
    memory.write_bytes(SAVED_AS["notepad"](formatted.rstrip()))
    await home.say("/remember three")
    assert [pin["text"] for pin in (await home.say("/remember")).data["pins"]] == ["one\n\ntwo", "three"]
    assert memory.read_bytes().count(b"\n") == memory.read_bytes().count(b"\r\n")


async def test_a_long_file_has_the_pin_at_the_top(home, memory):
    memory.write_text("# Memory\n" + "123456789\n" * 3000, "utf-8", newline="")
    reply = await home.say("/remember I take tea")
    assert memory.read_text("utf-8").index("I take tea") < 200
    assert "151% full: 30,124 of 20,000" in str(reply)
    assert "drops its middle" in str(reply)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le"])
async def test_another_encoding_is_left_untouched(home, memory, encoding):
    original = ("# 记忆\r\n" if encoding != "utf-16-le" else "# Memory\r\n").encode(encoding)
    memory.write_bytes(original)
    reply = await home.say("/remember tea")
    assert not reply.ok
    assert "not UTF-8, which OpenClaw needs too" in str(reply)
    assert memory.read_bytes() == original
    assert str(home.root) not in str(await home.say("/remember to:memory tea", GROUP))


async def test_a_read_only_file_fails_both_ways_and_loses_nothing(home, memory):
    await home.say("/remember one")
    memory.chmod(0o444)
    for line in ("/remember two", "/forget p1"):
        reply = await home.say(line)
        assert not reply.ok
        assert "read-only" in str(reply)
    memory.chmod(0o644)
    assert [pin["text"] for pin in (await home.say("/remember")).data["pins"]] == ["one"]


async def test_a_full_disk_is_a_failure(home, memory, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    memory.write_bytes(b"mine\n")
    await home.say("/remember")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        reply = await home.say("/remember tea")
    assert not reply.ok
    assert "No space left" in str(reply)
    assert (await home.say("/remember")).data["pins"] == []
    assert [path.read_bytes() for path in home.workspace.iterdir()] == [b"mine\n"]


@pytest.mark.skipif(os.name != "posix", reason="needs modes and symlinks")
@pytest.mark.parametrize(("vault", "warning"), [("../vault", "may not load it"), ("notes", "does not load")])
async def test_a_link_stays_a_link_with_its_mode(home, memory, vault, warning):
    target = home.workspace / vault / "me.md"
    target.parent.mkdir()
    target.write_bytes(b"mine\n")
    target.chmod(0o640)
    memory.symlink_to(target)
    reply = await home.say("/remember tea")
    assert warning in str(reply)
    assert "assistant sees" not in str(reply)
    assert memory.is_symlink()
    assert b"tea" in target.read_bytes()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


@pytest.mark.parametrize(("release", "is_loaded"), [("2026.4.22", True), ("2026.4.23", False)])
async def test_a_lower_case_file_is_never_hidden(home, release, is_loaded):
    home.release(release)
    (home.workspace / "memory.md").write_bytes(b"mine\n")
    reply = await home.say("/remember tea")
    assert [path.name for path in home.workspace.iterdir()] == ["memory.md"]
    assert reply.ok is is_loaded
    assert (b"tea" in (home.workspace / "memory.md").read_bytes()) is is_loaded
    assert ("memory.md is 1% full" if is_loaded else "loads only MEMORY.md") in str(reply)


async def test_a_write_that_comes_between_is_kept(home, memory, monkeypatch):
    replace_file, lines = files.replace_file, [b"first\n", b"second\n"]

    def overtaken(path, data, *, expected):
        if lines:
            memory.write_bytes(memory.read_bytes() + lines.pop(0))
        replace_file(path, data, expected=expected)

    memory.write_bytes(b"mine\n")
    monkeypatch.setattr(files, "replace_file", overtaken)
    await home.say("/remember I take tea", at=AT)
    assert memory.read_bytes() == BLOCK.encode() + b"mine\nfirst\nsecond\n"


async def test_a_pin_that_is_overwritten_before_it_is_read_back_is_written_again(home, memory, monkeypatch):
    replace_file, rewrites = files.replace_file, [b"theirs\n"]

    def overwritten(path, data, *, expected):
        replace_file(path, data, expected=expected)
        if rewrites:
            memory.write_bytes(rewrites.pop())

    monkeypatch.setattr(files, "replace_file", overwritten)
    await home.say("/remember I take tea", at=AT)
    assert memory.read_bytes() == BLOCK.encode() + b"theirs\n"


async def test_the_pin_goes_to_the_workspace_of_the_chats_agent(home, memory):
    binding = {"agentId": "work", "match": {"channel": "telegram", "peer": {"kind": "group", "id": GROUP.id}}}
    home.configure(agents={"list": [{"id": "main", "default": True}, {"id": "work"}]}, bindings=[binding])
    await home.say("/remember to:memory standup at ten", GROUP)
    assert "standup" in (home.state / "workspace-work" / "MEMORY.md").read_text("utf-8")
    assert not memory.exists()
    home.configure(agents={"list": [{"id": "main", "default": True}, {"id": "work"}]})
    assert (await home.say("/forget p1", GROUP)).ok
    assert (home.state / "workspace-work" / "MEMORY.md").read_bytes() == b""


async def test_without_the_bridge_a_file_that_openclaw_tracks_is_left_alone(home, memory):
    await home.say("/remember earlier")
    before = memory.read_bytes()
    record_write(home.state, memory, before.decode(), "agent")
    refusal = await home.say("/remember tea")
    assert (refusal.ok, "botcmds install" in str(refusal)) == (False, True)
    assert "still sees p1" in str(await home.say("/forget p1"))
    assert (memory.read_bytes(), (await home.say("/remember")).data["pins"]) == (before, [])


async def test_no_line_of_an_untrusted_file_becomes_a_pin(home, memory):
    memory.write_bytes(BLOCK.encode())
    record_write(home.state, memory, BLOCK, "untrusted")
    assert (await home.say("/remember")).data["pins"] == []
    assert (await home.say("/remember standup", GROUP)).data["id"] == "p2"
