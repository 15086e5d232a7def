import pytest

from botcmds.openclaw.policy.maintenance import pruned_at
from botcmds.openclaw.prompt.tokens import estimate_tokens
from botcmds.openclaw.releases import parse_version, traits_for
from botcmds.openclaw.stores.base import Entry
from botcmds.sessions.next_prompt import Cause, Doubt
from tests.support.home import DM, GROUP, GROUP_KEY, MAIN_KEY, ms
from tests.support.sights import prompt_of, sights
from tests.support.talk import Talk, configure

AT, NOW = "2027-01-05T09:00", "2027-01-05T10:00"
WEEK = {"reset": {"mode": "idle", "idleMinutes": 10_080}}


def grown(home, *sizes, key=MAIN_KEY, window=200_000, **fields):
    talk = Talk(home, key, contextTokens=window, **fields)
    for size in sizes:
        talk.say(AT, f"at {size}"[:4], tokens=size)
    return talk


@pytest.mark.parametrize(
    ("text", "tokens"), [("", 0), ("hello", 2), ("我不吃香菜", 5), ("㐀", 3), ("𠀀", 4), ("😀😀", 1)]
)
def test_the_estimate_of_tokens(text, tokens):
    assert estimate_tokens(text) == tokens


@pytest.mark.parametrize(("prompt_tokens", "is_due"), [(179_996, False), (179_997, True)])
async def test_the_threshold_counts_the_reply_and_the_new_message(home, prompt_tokens, is_due):
    grown(home, prompt_tokens, key=GROUP_KEY)
    configure(home, messages={"groupChat": {"historyLimit": 0}})
    prompt = await prompt_of(home, NOW, GROUP, message="hi")
    assert (prompt.compacts_at_tokens, prompt.fill.is_due) == (180_000, is_due)
    assert sights(prompt, None) == {"at 1": "unknown compaction" if is_due else "verbatim"}


async def test_messages_to_compaction_follow_the_pace(both):
    configure(both, session=WEEK)
    grown(both, 50_000, 54_000, 58_000, key=GROUP_KEY, window=100_000)
    prompt = await prompt_of(both, NOW, GROUP)
    assert (prompt.next_loss.cause, prompt.messages_to_compaction) == (Cause.COMPACTION, 6)
    assert prompt.loss(Cause.RESET_IDLE).at == ms("2027-01-12T09:00") + 1
    assert prompt.opening_leaves().messages == 7


async def test_a_reset_tonight_comes_before_a_distant_compaction(both):
    configure(both, session={"reset": {"mode": "daily"}})
    grown(both, 9000, 9100, key="agent:main:telegram:group:-100123")
    prompt = await prompt_of(both, NOW, GROUP)
    assert (prompt.next_loss.cause, prompt.next_loss.at) == (Cause.RESET_DAILY, ms("2027-01-06T04:00"))


@pytest.mark.parametrize(
    ("release", "compaction", "threshold"),
    [
        ("2026.9.6", {}, 30_000),
        ("2026.3.13", {}, 20_001),
        ("2026.3.13", {"reserveTokensFloor": 0}, 23_617),
        ("2026.3.13", {"reserveTokens": 25_000}, 15_001),
        ("2026.8.1", {}, None),
    ],
)
async def test_each_release_has_its_own_threshold(home, release, compaction, threshold):
    home.release(release)
    configure(home, agents={"defaults": {"compaction": compaction}})
    grown(home, 9000, window=40_000)
    prompt = await prompt_of(home, NOW)
    assert prompt.compacts_at_tokens == threshold
    assert [each.doubt for each in prompt.unknowns] == ([] if threshold else [Doubt.FORMULA])


async def test_a_smaller_model_compacts_at_once(home):
    configure(home, models={"providers": {"local": {"models": [{"id": "small", "contextWindow": 32_000}]}}})
    grown(home, 50_000, model="large", providerOverride="local", modelOverride="small")
    prompt = await prompt_of(home, NOW)
    assert (prompt.compacts_at_tokens, prompt.next_loss.is_due) == (24_000, True)


async def test_a_history_limit_keeps_a_compaction_from_ever_coming(both):
    configure(both, session=WEEK, channels={"telegram": {"historyLimit": 4}})
    talk = grown(both, 9000, 10_000, key=GROUP_KEY)
    prompt = await prompt_of(both, NOW, GROUP)
    leaves_at = 8 if talk.is_sqlite else 6
    assert (prompt.next_loss.key, prompt.next_loss.messages) == (
        "channels.telegram.historyLimit",
        leaves_at - 2,
    )
    assert prompt.messages_to_compaction is None
    assert (prompt.opening_leaves().cause, prompt.opening_leaves().messages) == (
        Cause.HISTORY_LIMIT,
        leaves_at,
    )


@pytest.mark.parametrize(
    ("release", "mode", "chat", "is_pruned"),
    [
        ("2026.3.13", "enforce", GROUP, True),
        ("2026.3.13", None, GROUP, False),
        ("2026.5.7", None, DM, True),
        ("2026.5.7", None, GROUP, False),
        ("2026.9.6", "enforce", GROUP, False),
        ("2026.9.6", "enforce", DM, False),
    ],
)
async def test_maintenance_may_come_before_the_reset(home, release, mode, chat, is_pruned):
    home.release(release)
    maintenance = {"pruneAfter": "2d", **({"mode": mode} if mode else {})}
    configure(home, session=WEEK | {"maintenance": maintenance})
    Talk(home, GROUP_KEY if chat.is_group else MAIN_KEY).say(AT, "hello")
    prompt = await prompt_of(home, "2027-01-10T09:00", chat)
    assert (prompt.next_loss.cause is Cause.MAINTENANCE) is is_pruned
    assert sights(prompt) == {"hello": "unknown maintenance" if is_pruned else "verbatim"}


@pytest.mark.parametrize(
    ("release", "pruned"),
    [("2026.4.29", 3), ("2026.7.35", 2), ("2026.8.1", 1), ("2026.9.2", 1), ("2026.9.3", 0)],
)
def test_maintenance_spares_threads_then_the_main_conversation_then_every_dm(release, pruned):
    keys = ["agent:main:telegram:direct:111", MAIN_KEY, f"{MAIN_KEY}:thread:5"]
    traits = traits_for(parse_version(release))
    assert [key for key in keys if pruned_at(traits, {}, key, Entry(1))] == keys[:pruned]


async def test_an_invalid_config_leaves_the_rest_of_the_model(home):
    configure(home, session={"reset": {"mode": "never"}})
    grown(home, 9000)
    prompt = await prompt_of(home, NOW)
    assert (prompt.forecast, [each.doubt for each in prompt.unknowns]) == (None, [Doubt.RULE])
    assert prompt.conversation.verbatim.count == 2


@pytest.mark.parametrize(("turns", "is_due"), [(10, False), (25, True)])
async def test_without_a_count_all_since_the_last_reset_is_estimated(home, turns, is_due):
    Talk(home, contextTokens=32_000, totalTokensFresh=False).say(AT, *["word " * 800] * turns).compact(AT)
    assert (await prompt_of(home, NOW)).fill.is_due is is_due
