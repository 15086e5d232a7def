import pytest

from botcmds.base.chat import Chat, Role, Sender
from botcmds.base.durations import HOUR, MINUTE
from botcmds.base.times import now_ms
from botcmds.features.resume.recap import BUDGET
from botcmds.sessions.search.chat_past import chat_name
from botcmds.sessions.search.index import digest_of
from tests.features.resume.test_resume import FACT, PEOPLE, admit_a_guest, forgotten
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY
from tests.support.talk import Talk, configure, install_bridge

GUEST = Chat("telegram", "222", False)


async def restore(talk, words):
    """The command for the message with those words in the current conversation, whoever may read it."""
    store = (await talk.home.context.openclaw.view()).store("main")
    messages = store.messages(store.current(store.get(talk.key)), 1000)
    digest = digest_of(next(message for message in messages if words in message.text))
    return f"/session resume at {chat_name(talk.key)}{digest:012x}"


async def told(home, key=MAIN_KEY, **config):
    configure(home, session={"reset": {"mode": "idle", "idleMinutes": 600}}, **config)
    await install_bridge(home)
    return Talk(home, key).say(
        now_ms() - HOUR, "long before", "just before", FACT, "just after", "long after"
    )


async def test_a_hit_comes_back_with_its_exchange_until_the_next_reset(either):
    talk = await told(either)
    command = await restore(talk, FACT)
    talk.compact(now_ms())
    assert FACT in str(await either.say(command))
    await either.restart()
    note = await either.app.notes_for_turn(MAIN_KEY, DM)
    assert (FACT in note, note.count("just "), note.count("long ")) == (True, 2, 0)
    assert not any(b"4711." in path.read_bytes() for path in either.app.settings.home.glob("*.sqlite*"))
    talk.reset(now_ms(), "new")
    assert await either.app.notes_for_turn(MAIN_KEY, DM) == ""


@pytest.mark.parametrize(("reason", "may"), [("idle", True), ("new", False)])
async def test_a_member_brings_back_what_a_member_may_read(home, reason, may):
    talk = await told(home, GROUP_KEY)
    command = await restore(talk, FACT)
    talk.reset(now_ms() - MINUTE, reason).say(now_ms(), "hello")
    assert (await home.say(command, GROUP, role=Role.MEMBER)).ok == may
    assert (FACT in await home.app.notes_for_turn(GROUP_KEY, GROUP)) == may
    assert (await home.say(command, GROUP, role=Role.ADMIN)).ok
    assert (await home.say("/session resume off", GROUP, role=Role.MEMBER)).ok
    assert await home.app.notes_for_turn(GROUP_KEY, GROUP) == ""


async def test_in_a_shared_conversation_a_guest_gets_only_their_own_words(home):
    talk = (await told(home, **PEOPLE)).say(now_ms(), "my own otter", user="222").say(now_ms(), "owner again")
    guest = {"user": Sender("222"), "role": None}
    assert (await home.say(await restore(talk, FACT), GUEST, **guest)).data["findings"] == ["hit-not-found"]
    assert (await home.say(await restore(talk, "otter"), GUEST, **guest)).ok
    note = await home.app.notes_for_turn(MAIN_KEY, GUEST)
    assert ("otter" in note, "long after" in note, "owner again" in note) == (True, False, False)
    assert await home.app.notes_for_turn(MAIN_KEY, DM) == ""


async def test_words_travel_only_to_a_dm_that_is_the_owners_alone(home):
    in_group = await restore(await told(home, GROUP_KEY), FACT)
    in_dm = await restore(Talk(home).say(now_ms(), "a private otter"), "otter")
    assert (await home.say(in_dm, GROUP)).data["findings"] == ["hit-not-found"]
    assert (await home.say(in_group)).ok
    assert FACT in await home.app.notes_for_turn(MAIN_KEY, DM)
    assert await home.app.notes_for_turn(GROUP_KEY, GROUP) == ""
    await admit_a_guest(home)
    assert await home.app.notes_for_turn(MAIN_KEY, DM) == ""
    assert (await home.say(in_group)).data["findings"] == ["shared-conversation"]


async def test_hits_and_a_conversation_share_one_budget(home):
    talk = await forgotten(home)
    talk.say(now_ms(), *(f"{'filler ' * 400} item{n}." for n in range(20)))
    await home.say("/session resume")
    for n in (0, 5, 10, 15):
        reply = await home.say(await restore(talk, f"item{n}."))
    note = await home.app.notes_for_turn(MAIN_KEY, DM)
    assert [text in note for text in (FACT, "item0.", "item5.", "item15.")] == [True, False, True, True]
    assert reply.data["characters"] == len(note) <= BUDGET


@pytest.mark.parametrize("ref", ["0" * 20, "nonsense", "' or 1"])
async def test_a_ref_that_names_nothing(home, ref):
    await told(home)
    assert (await home.say(f"/session resume at {ref}")).data["findings"] == ["hit-not-found"]
