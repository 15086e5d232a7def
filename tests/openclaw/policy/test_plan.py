"""The planned config gives exactly the rule that was asked for, on every release."""

import asyncio
import json
from itertools import product

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from botcmds.base.chat import ChatType
from botcmds.base.durations import parse_minutes
from botcmds.features.policy_edit.undo import commit, past_edits, plan_undo
from botcmds.openclaw.config.edit import plan_config
from botcmds.openclaw.config.validation import validate
from botcmds.openclaw.policy.plan import ALL, PRESETS, Rule, with_queue, with_rules
from botcmds.openclaw.policy.queue import resolve_queue
from botcmds.openclaw.policy.traps import find_traps
from botcmds.openclaw.releases import ERAS, version_text
from tests.support.editing import in_effect
from tests.support.home import Home, view_of

CHANNELS = ("telegram", "feishu", "slack")
KINDS = list(product(CHANNELS, ChatType))
hours, minutes = st.sampled_from([0, 4, 23]), st.sampled_from([1, 60, 120, 10080])
targets = st.sampled_from([*ChatType, ALL, *CHANNELS])
asked_rules = st.just(Rule()) | st.builds(Rule, hour=hours) | st.builds(Rule, idle_minutes=minutes)


def some_of(**fields):
    return st.fixed_dictionaries({}, optional=fields)


def sessions_of(traits):
    block = some_of(mode=st.sampled_from(traits.modes), atHour=hours, idleMinutes=minutes)
    return some_of(
        reset=block,
        resetByType=some_of(**dict.fromkeys([*traits.direct_keys, "group", "thread"], block)),
        resetByChannel=some_of(telegram=block, feishu=block, lark=block),
        **({"idleMinutes": minutes} if traits.legacy_idle else {}),
    )


configs = st.one_of(*(st.tuples(st.just(traits), sessions_of(traits)) for traits in ERAS))


@settings(max_examples=300)
@given(configs, targets, asked_rules)
def test_the_target_gets_the_rule_and_the_rest_keep_theirs(config, target, rule):
    traits, before = config
    planned = with_rules(traits, {"session": before}, {target: rule})
    after = planned["session"]
    assert validate(traits, planned) == []
    dropped = before.get("resetByChannel", {}).keys() - after.get("resetByChannel", {}).keys()
    for channel, chat_type in KINDS:
        if target in (ALL, channel, chat_type):
            expected = (rule.hour, rule.idle_minutes)
        else:
            # Its channel's block had to go, which the preview says.
            expected = in_effect(traits, before, "other" if channel in dropped else channel, chat_type)
        assert in_effect(traits, after, channel, chat_type) == expected
    assert with_rules(traits, planned, {target: rule}) == planned


@given(configs)
def test_presets_win_over_whatever_was_there(config):
    traits, before = config
    expected = {
        "personal": {"direct": (None, 10080), "thread": (None, 1440), "group": (None, 120)},
        "heavy": {"direct": (None, 43200)},
        "support": dict.fromkeys(ChatType, (4, None)),
    }
    for name, by_type in expected.items():
        planned = with_rules(traits, {"session": before}, PRESETS[name])
        assert validate(traits, planned) == []
        for channel, chat_type in product(CHANNELS, by_type):
            assert in_effect(traits, planned["session"], channel, chat_type) == by_type[chat_type]


@settings(max_examples=150)
@given(configs, st.sampled_from(KINDS))
def test_the_command_that_a_trap_suggests_clears_it(config, kind):
    traits, session = config
    traps = [trap for trap in find_traps(traits, session, *kind) if "/session policy set" in str(trap.fix)]
    assume(traps)
    for trap in traps:
        word, mode, value = str(trap.fix).partition("/session policy set ")[2].split()
        target = {"dm": ChatType.DIRECT, "group": ChatType.GROUP, "thread": ChatType.THREAD}.get(word, word)
        rule = Rule(hour=int(value)) if mode == "daily" else Rule(idle_minutes=parse_minutes(value))
        after = with_rules(traits, {"session": session}, {target: rule})["session"]
        assert trap.id not in [left.id for left in find_traps(traits, after, *kind)]


@given(
    st.sampled_from(ERAS),
    some_of(byChannel=some_of(telegram=st.just("interrupt"), feishu=st.just("steer")))
    | some_of(debounceMsByChannel=some_of(telegram=st.just(9), slack=st.just(9))),
    st.sampled_from(["steer", "collect", "followup"]),
    st.sampled_from([None, 0, 750]),
)
def test_the_queue_is_what_was_asked_on_every_channel(traits, queue, mode, wait):
    config = {"messages": {"queue": queue}}
    planned = with_queue(traits, config, mode, wait, CHANNELS)
    assert validate(traits, planned) == []
    assert traits.queue_debounce_key or "debounceMs" not in planned["messages"]["queue"]
    for channel in CHANNELS:
        before, after = (resolve_queue(traits, each, channel, None) for each in (config, planned))
        assert (after.mode, after.debounce_ms) == (mode, before.debounce_ms if wait is None else wait)


@settings(max_examples=15)
@given(sessions_of(ERAS[1]), sessions_of(ERAS[1]), sessions_of(ERAS[1]), targets, asked_rules)
def test_a_session_spread_over_three_files_is_edited_and_undone(
    tmp_path_factory, first, second, own, target, rule
):
    home = Home(tmp_path_factory.mktemp("spread"))
    home.release(version_text(ERAS[1].since))
    home.configure(session={"$include": ["first", "second"], **own})
    for name, session in (("first", first), ("second", second)):
        (home.state / name).write_text(json.dumps(session), encoding="utf-8")
    app = home.app
    try:
        view = view_of(app.context)
        wanted = with_rules(view.traits, view.data, {target: rule})
        asyncio.run(commit(app.context.db, app.settings.home, plan_config(view, wanted), "set", 0))
        assert view_of(app.context).data == wanted
        # A later edit elsewhere rules out simply putting the old bytes back.
        for source in view.config.sources:
            source.path.write_bytes(b"// later\n" + source.path.read_bytes())
        undone = plan_undo(view_of(app.context), app.settings.home, past_edits(app.context.db)[0])
        assert [each.value for each in undone.after.config.sources] == [
            each.value for each in view.config.sources
        ]
        assert all(content.startswith(b"// later") for content in undone.contents.values())
    finally:
        app.context.db.close()


IDLE = {"mode": "idle", "idleMinutes": 60}


@pytest.mark.parametrize(
    ("trap", "before", "mended"),
    [
        ("block-without-mode", {"reset": {"idleMinutes": 60}}, {"reset": IDLE}),
        ("channel-hides-rest", {"reset": IDLE, "resetByChannel": {"feishu": IDLE}}, {"reset": IDLE}),
        ("channel-key-ignored", {"resetByChannel": {"lark": IDLE}}, {"resetByChannel": {"feishu": IDLE}}),
        ("dm-key-ignored", {"resetByType": {"dm": IDLE, "direct": IDLE}}, {"resetByType": {"direct": IDLE}}),
    ],
)
def test_the_hand_edit_that_a_trap_suggests_clears_it(trap, before, mended):
    def traps(session):
        return [found.id for found in find_traps(ERAS[1], session, "feishu", ChatType.DIRECT)]

    assert trap in traps(before)
    assert trap not in traps(mended)
