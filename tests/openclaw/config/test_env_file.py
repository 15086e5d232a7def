import json
import random
import shutil
import subprocess

import pytest

from botcmds.openclaw.config.env_file import read_env_file
from tests.support.gateway import NotInstalled, installation, search_path

CASES = [
    ("KEY: value", {"KEY": "value"}),
    ("KEY:value", {}),
    ("KEY=tok#note", {"KEY": "tok"}),
    ("export KEY = 'tok#note' # why", {"KEY": "tok#note"}),
    ('DIR="C:\\bots\\"\r\nNEXT=1', {"DIR": "C:\\bots\\", "NEXT": "1"}),
    ("DIR=C:\\new\\\nNEXT=`a\nb`", {"DIR": "C:\\new\\", "NEXT": "a\nb"}),
    ('\ufeffKEY="a\\nb\\t"', {"KEY": "a\nb\\t"}),
]
PIECES = [
    "\nA=",
    "\nB: ",
    "\nexport C =",
    "D",
    "=",
    ":",
    " ",
    "\t",
    "\n",
    "\r\n",
    "#",
    "'",
    '"',
    "`",
    "\\",
    "n",
    "茶",
]
PARSE = """const { parse } = require("dotenv");
console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0, "utf8")).map((text) => parse(text))))"""


@pytest.mark.parametrize(("text", "expected"), CASES)
def test_what_people_write(text, expected):
    assert read_env_file(text.encode()) == expected


@pytest.mark.gateway
@pytest.mark.parametrize("release", ["new", "old"])
def test_it_agrees_with_openclaws_own_parser(release):
    try:
        node, folder = shutil.which("node", path=search_path()), installation() / release
    except NotInstalled as reason:
        pytest.skip(str(reason))
    dice = random.Random(1)
    texts = [text for text, _ in CASES]
    texts += ["".join(dice.choices(PIECES, k=dice.randrange(20))) for _ in range(20_000)]
    parsed = json.loads(
        subprocess.check_output([node, "-e", PARSE], input=json.dumps(texts).encode(), cwd=folder)
    )
    assert [(a, b) for a, b in zip(texts, parsed, strict=True) if read_env_file(a.encode()) != b][:5] == []
