import pytest

from botcmds.base.reply import Problem
from botcmds.core.platforms import installed_platforms
from botcmds.core.settings import load_settings

FILE = """# 设置
owners = ["telegram:1"]
language = "zh-CN"

[telegram]
token = "1:a"
proxy = "socks5://127.0.0.1:1080"

[telegram.accounts.work]
token = "2:b"
"""


def load(tmp_path, content, **env):
    (tmp_path / "settings.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    sections = {channel: platform.section for channel, platform in installed_platforms().items()}
    return load_settings({"BOTCMDS_HOME": str(tmp_path), **env}, sections)


def test_the_file_as_notepad_saves_it_with_the_environment_on_top(tmp_path):
    content = FILE.replace("\n", "\r\n").encode("utf-8-sig")
    settings = load(tmp_path, content, BOTCMDS_TELEGRAM_TOKEN=" 3:c ", BOTCMDS_MEMBERS_MAY_PIN="True")
    assert (settings.owners, settings.language, settings.members_may_pin) == (("telegram:1",), "zh", True)
    assert [(bot.account, bot.secret, bot.proxy) for bot in settings.companions] == [
        ("default", "3:c", "socks5://127.0.0.1:1080"),
        ("work", "2:b", "socks5://127.0.0.1:1080"),
    ]
    assert "3:c" not in repr(settings)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("langauge = 'zh'", "Did you mean language"),
        ("[telegram]\ntoken = '1:a'\nlanguage = 'zh'", "Move language above"),
        ("timezone = 'Beijing'", "Asia/Shanghai"),
        ("retention_days = 0", "from 1 to 36500"),
        ("owners = [1]", "telegram:123"),
        ("openclaw_version = 'latest'", "2026.9.6"),
        ("[feishu]\napp_id = 'cli_a'", "feishu.app_secret is missing"),
        ("language = “zh”", "line 1"),
        (FILE.encode("gbk"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, cause):
    with pytest.raises(Problem, match=cause):
        load(tmp_path, content)
