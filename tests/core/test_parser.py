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
        ("/remember3月5日交房租", "remember", "3月5日交房租"),
        ("/remember，明天开会", "remember", "明天开会"),
        ("/记住我不吃香菜", "remember", "我不吃香菜"),
        ("／记住：db_main 在 a.example", "remember", "db_main 在 a.example"),
        ("/忘记 p3", "forget", "p3"),
        ("/会话", "session status", ""),
        ("/会话状态？", "session status", ""),
        ("/会话 why", "session why", ""),
        ("/为什么", "session why", ""),
        ("/帮助", "session help", ""),
        ("/会话 预设 个人", "session policy preset", "个人"),
        ("/sess 规则 预设 个人", "session policy preset", "个人"),
        ("/sess。", "session status", ""),
        ("@助手/sess", "session status", ""),
        ("@小王 @助手 /记住 周五开会", "remember", "周五开会"),
        ("@小王@助手／sess why", "session why", ""),
        ('<at user_id="ou_1">小 王</at> /sess why', "session why", ""),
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
            "/预设 个人",
            "/天气",
            "@scope/probe",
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
