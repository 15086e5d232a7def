"""One term for each idea, even spacing, and no English left over."""

import json
import re

import pytest
from click.testing import CliRunner

from botcmds.app import COMMANDS
from botcmds.base.i18n import language, t
from botcmds.base.text import code
from botcmds.cli import botcmds
from botcmds.sessions.describe import name_channel
from botcmds.sessions.describe_events import logged_words
from scripts.update_catalogues import translations
from tests.support.home import GROUP

HAN = "[\u3400-\u9fff]"
REJECTED = {
    "记住": "置顶",
    "对话": "(?<!/)会话",
    "助手": "助理",
    "智能体": "子代理|个代理|了代理",
    "私聊": "私信",
    "群聊": "群组",
    "话题": "主题|线程",
    "渠道": "频道|通道",
    "闲置": "空闲",
    "规则": "策略",
    "摘要": "总结",
    "历史轮数上限": "历史(条数|限制|上限|轮数限制)",
    "回忆": "召回|检索",
    "探测": "探针",
    "辅助机器人": "伴随",
    "所有者": "主人|拥有者",
    "工作区": "工作空间",
    "文件夹": "目录",
    "加载": "载入",
    "token": "词元",
    "服务商": "提供方",
    "服务器": "服务端",
    "归档": "存档",
    "隐患": "陷阱",
    "你": "您",
}


@pytest.mark.parametrize(("term", "rejected"), REJECTED.items(), ids=range(len(REJECTED)))
def test_each_idea_has_one_term(term, rejected):
    assert [text for text in translations().values() if re.search(rejected, text)] == [], f"write {term}"


def test_the_help_shows_those_terms_too():
    shown = " ".join(command.spellings[0] for command in COMMANDS if command.spellings)
    assert re.findall("|".join(REJECTED.values()), shown) == []


def test_a_channel_has_its_chinese_name():
    assert str(name_channel("feishu")) == "Feishu"
    with language("zh"):
        assert [str(name_channel(name)) for name in ("feishu", "telegram")] == ["飞书", "Telegram"]


def test_prose_has_chinese_punctuation_and_a_space_beside_latin():
    prose = [re.sub("`[^`]*`", "`", text) for text in translations().values()]
    assert [text for text in prose if re.search(f"{HAN}[A-Za-z`,;?!]|[A-Za-z`]{HAN}", text)] == []


def test_no_placeholder_stays_english():
    assert [text for text in translations().values() if re.search(r"(?<!\.)<[a-z]+>", text)] == []


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("今天 04:00", "对话在今天 04:00 被重置。"),
        ("2027-01-09 04:00", "对话在 2027-01-09 04:00 被重置。"),
        ("今天 04:00（UTC）", "对话在今天 04:00（UTC）被重置。"),
        (code("今天"), "对话在 今天 被重置。"),
    ],
)
def test_a_value_is_spaced_by_what_it_holds(when, expected):
    with language("zh"):
        assert str(t("The conversation was reset {when}.", when=when)) == expected


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ("dm idle 1h30m", "私聊 闲置 1小时30分钟"),
        ("daily 04:00 (session.resetByType.group)", "每天 04:00 (session.resetByType.group)"),
        ("idle 7d (default), never (session.reset)", "闲置 7天 (默认), 永不重置 (session.reset)"),
        ("reset: timeout", "重置: 超时"),
        ("undo p1 p2", "撤销 p1 p2"),
    ],
)
def test_logged_words(stored, expected):
    assert logged_words(stored) == stored
    with language("zh"):
        assert logged_words(stored) == expected


async def test_the_log_shows_a_change_in_chinese_and_keeps_its_data_english(home):
    assert (await home.say("/session notify before 10m", GROUP)).ok
    reply = await home.say("/session 日志", GROUP)
    assert "/会话 通知 提前 10分钟" in str(reply)
    assert reply.data["events"][0]["command"] == "session notify"


async def test_usage_lines_have_chinese_placeholders(home):
    assert not re.search("<[a-z]+>", str(await home.say("/session 帮助 全部")))
    assert "[<page>]" in str(await home.say("/session help all", lang="en"))


def test_doctor_names_its_areas_in_chinese_but_not_in_json(home):
    areas = {
        check["area"] for check in json.loads(home.cli("doctor", "--lang", "zh", "--json").stdout)["checks"]
    }
    assert "config" in areas
    shown = re.findall(r"^[✅⚠❌]\S* (\S+)", home.cli("doctor", "--lang", "zh").stdout, re.MULTILINE)
    assert len(set(shown)) == len(areas)
    assert [area for area in shown if area.isascii()] == []


def help_of(command, tmp_path, **env):
    env = {"BOTCMDS_HOME": str(tmp_path), "BOTCMDS_LANGUAGE": None, "LANGUAGE": None, "LC_ALL": "C"} | env
    result = CliRunner().invoke(botcmds, [*command.split(), "--help"], env=env)
    assert result.exit_code == 0
    return result.output


@pytest.mark.parametrize("command", ["", *botcmds.list_commands(None)])
def test_help_follows_the_system(command, tmp_path):
    assert not re.search(HAN, help_of(command, tmp_path))
    shown = help_of(command, tmp_path, LC_ALL="zh_CN.UTF-8")
    assert shown.startswith("用法")
    assert not re.search(r"\b(the|The|and|Options|Commands|default:)\s", shown)


@pytest.mark.parametrize(("settings", "start"), [('language = "zh"', "用法"), ("language = ", "Usage")])
def test_help_follows_the_settings_if_they_can_be_read(settings, start, tmp_path):
    (tmp_path / "settings.toml").write_text(settings, "utf-8")
    assert help_of("say", tmp_path).startswith(start)
