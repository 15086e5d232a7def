"""Commands as people type them into Feishu, on a release whose plugins cannot take a message first."""

import pytest
import pytest_asyncio

from tests.support.feishu_world import Case, Place, feishu_world
from tests.support.home import until

pytestmark = [pytest.mark.gateway, pytest.mark.asyncio(loop_scope="module"), pytest.mark.releases("old")]
GATEWAY = {"start": False, "config": {"channels": {"telegram": None}}}

DM, GROUP, QUOTING = (
    Case(None, "plain", "direct"),
    Case("group", "plain", "group"),
    Case("group", "quotes", "group"),
)
LINK = {"tag": "a", "text": "the wiki", "href": "https://wiki.example/a_b"}
POST = {"title": "", "content": [[{"tag": "text", "text": "/remember to:me db_main (v2) is on "}, LINK]]}


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def world(gateway):
    gateway.model.answer = lambda request: "NO_REPLY" if "exactly: NO_REPLY" in request.system else "Noted."
    async with feishu_world(gateway, lambda world: world.config([DM, GROUP, QUOTING])) as world:
        yield world


async def answers_to(world, case, text, **fields):
    """All that the chat gets, and what botcmds answered."""
    read, sent, replied = len(world.gateway.log), len(world.assistant.sent), len(world.replies)
    await Place(world, case, "owner").ask(world.assistant, text, **fields)
    await until(lambda: "dispatch complete" in world.gateway.log[read:])
    return world.assistant.sent[sent:], world.replies[replied:]


@pytest.mark.parametrize(
    ("case", "typed", "fields", "pinned"),
    [
        (GROUP, "/remember3月5日交房租", {}, "3月5日交房租"),
        (GROUP, "/remember：周五交周报", {}, "周五交周报"),
        (DM, "/记住 给:我 我对芝麻过敏\n也不吃花生", {}, "我对芝麻过敏\n也不吃花生"),
        (DM, "/remember to:me first line\nsecond line", {}, "first line\nsecond line"),
        (GROUP, "/remember 买菜\n鸡蛋\n牛奶", {}, "买菜\n鸡蛋\n牛奶"),
        (
            GROUP,
            "@_user_1 @_user_2 /remember 找 @_user_2 报销",
            {"mentions": ["assistant", "member"]},
            "找 @member 报销",
        ),
        (QUOTING, "/记住 这句话", {}, "A fact"),
        (DM, POST, {"kind": "post"}, "db_main (v2) is on [the wiki](https://wiki.example/a_b)"),
    ],
)
async def test_the_fact_is_pinned_as_typed_and_answered_once(world, case, typed, fields, pinned):
    sent, [reply] = await answers_to(world, case, typed, **fields)
    assert world.app.context.db.row("select text from pins order by id desc")["text"] == pinned, str(reply)
    assert len(sent) == 1


@pytest.mark.parametrize(
    ("case", "typed", "fields"),
    [(DM, "／sess", {}), (GROUP, "@_user_1/sess", {"mentions": ["assistant"]}), (DM, "@助手/sess", {})],
)
async def test_status_is_answered_once(world, case, typed, fields):
    sent, [reply] = await answers_to(world, case, typed, **fields)
    assert (len(sent), reply.data["type"]) == (1, case.type)


async def test_a_message_that_only_names_a_command_goes_to_the_assistant(world):
    sent, replies = await answers_to(world, DM, "什么是 ／sess")
    assert (replies, ["Noted." in each.content for each in sent]) == ([], [True])
