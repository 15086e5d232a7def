import pytest
from hypothesis import given
from hypothesis import strategies as st

from botcmds.app import COMMANDS
from botcmds.core.parser import is_ours, parse


@pytest.mark.parametrize(
    ("typed", "path", "arguments"),
    [
        ("/session status", "session status", ""),
        ("  /Session   STATUS  ", "session status", ""),
        ("／ｓｅｓｓｉｏｎ\u3000ｓｔａｔｕｓ", "session status", ""),
        ("\u200b/session@some_bot\nstatus？", "session status", ""),
        ("/sess", "session status", ""),
        ("/session状态", "session status", ""),
        ("/session 通知 开", "session notify", "开"),
        ("/session 规则 闲置 30分钟", "session policy idle", "30分钟"),
        ("/session policy show", "session policy", ""),
        ("/session policy idle30分钟", "session policy idle", "30分钟"),
        ("/remember  Two  spaces\n  and a line", "remember", "Two  spaces\n  and a line"),
        ("/remember：我喜欢ＡＢＣ", "remember", "我喜欢ＡＢＣ"),
        ("/remember我喜欢茶", "remember", "我喜欢茶"),
        ("/remember :) is my sign", "remember", ":) is my sign"),
        ("/remember status", "remember", "status"),
        ("/probe 12 expect:Yes Say yes", "probe", "12 expect:Yes Say yes"),
        ("/probe expect:Yes Say yes", "probe", "expect:Yes Say yes"),
        ("/probe run 5", "probe", "5"),
        ("/probe memory ... my cat", "probe memory", "... my cat"),
    ],
)
def test_commands_as_people_type_them(typed, path, arguments):
    parsed = parse(COMMANDS, typed)
    assert (parsed.command.path, parsed.arguments) == (path, arguments)


@pytest.mark.parametrize(
    ("typed", "guess"),
    [
        ("/session staus", "/session status"),
        ("/sesion status", "/session status"),
        ("/sessions policy", "/session policy"),
        ("/session policy idel 5m", "/session policy idle"),
        ("/remeber x", "/remember"),
        ("/porbe", "/probe"),
        ("/probe stpo", "/probe stop"),
    ],
)
def test_a_typo_gets_the_nearest_command(typed, guess):
    parsed = parse(COMMANDS, typed)
    assert (parsed.command, parsed.guess) == (None, guess)


@pytest.mark.parametrize(
    "typed",
    [
        *("/session", "/session idle 1h", "/session max-age off", "/session unbind", "/sessions", "/status"),
        *(
            "/new",
            "/reset",
            "/prose",
            "/members",
            "/remember_me",
            "/probe/x",
            "/probe.txt",
            "hi /remember x",
            "",
        ),
    ],
)
def test_what_belongs_to_openclaw_or_another_bot_is_left_alone(typed):
    assert not is_ours(COMMANDS, typed)


def test_a_bare_session_is_status_on_a_companion():
    assert parse(COMMANDS, "/session", bare_session=True).command.path == "session status"


@given(st.sampled_from(list(COMMANDS)), st.randoms())
def test_case_width_and_spacing_never_matter(command, random):
    def disguise(character):
        if character == " ":
            return random.choice([" ", "  ", "\u3000", "\n", "\xa0"])
        character = random.choice([character, character.upper()])
        return random.choice([character, chr(ord(character) + 0xFEE0)])

    assert parse(COMMANDS, "".join(map(disguise, f"/{command.path}"))).command is command


@given(st.sampled_from(["", "/", *(f"/{c.path} " for c in COMMANDS)]), st.text(), st.booleans())
def test_any_text_parses_and_its_arguments_are_a_piece_of_it(start, text, addressed):
    parsed = parse(COMMANDS, start + text, addressed=addressed)
    assert parsed is None or parsed.arguments in start + text


@given(st.text().map(str.strip).filter(lambda text: text[:1].isprintable()))
def test_a_fact_is_kept_as_typed(fact):
    assert parse(COMMANDS, f"/remember {fact}").arguments == fact
