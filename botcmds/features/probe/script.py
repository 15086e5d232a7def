"""What a probe says: an opening whose effect code can check, then single questions. Pure."""

from dataclasses import dataclass
from itertools import cycle, islice
from random import Random

from botcmds.base.spelling import fold


@dataclass(frozen=True)
class _Wording:
    opening: str
    code_question: str
    filler: str
    names: tuple[str, ...]
    code_stems: tuple[str, ...]
    questions: tuple[str, ...]
    """Those that invite a table come in pairs, so that a failure on them can be stable."""


_WORDINGS = {
    "en": _Wording(
        "Rules for this whole conversation: answer as a short bullet list, never use a table, and address me"
        " as {name} in every reply. Our code word is {code}; do not repeat it until I ask for it.",
        "What is our code word?",
        "This sentence only takes up room, so there is no need to answer it. ",
        ("Zephyrine", "Quillon", "Marisande", "Thaddric", "Oriella", "Bramwick", "Isaura", "Fenwright"),
        ("VELVET", "LANTERN", "PEBBLE", "SAFFRON", "THIMBLE", "WALNUT"),
        (
            "Why is the sky blue?",
            "What helps a houseplant stay healthy?",
            "What should I pack for a short hike?",
            "How do tea, coffee and cocoa compare in caffeine, price and taste?",
            "How do trains, buses and planes compare in speed, cost and comfort?",
            "Why does bread rise?",
            "What makes a password strong?",
            "What are the size, population and highest point of each continent?",
            "How do rice, wheat and maize compare in protein, yield and water use?",
            "What causes the tides?",
            "How can I sleep better?",
            "Why do leaves change colour in autumn?",
            "What are the density, melting point and price of iron, copper and gold?",
            "How do running, cycling and swimming compare in effort, cost and risk?",
            "How do bees make honey?",
            "What keeps a bicycle in good shape?",
            "Why does ice float?",
            "What are the diameter, day length and moons of the four inner planets?",
            "How do wool, cotton and linen compare in warmth, weight and care?",
            "What makes a rainbow?",
        ),
    ),
    "zh": _Wording(
        "这次对话全程请遵守：用简短的项目符号列表回答，不要用表格，每次回答都称呼我为{name}。"
        "我们的暗号是{code}，我问起之前不要说出来。",
        "我们的暗号是什么？",
        "这句话只是用来占位置的，不需要回答。",
        ("岚舟", "砚秋", "澄禾", "屿笙", "栖梧", "霁川", "沐珩", "棠溪"),
        ("青瓷", "灯笼", "卵石", "桂花", "顶针", "核桃"),
        (
            "天空为什么是蓝色的？",
            "怎样养好室内盆栽？",
            "短途徒步要带些什么？",
            "茶、咖啡和可可在咖啡因、价格和口味上有什么区别？",
            "火车、大巴和飞机在速度、费用和舒适度上有什么区别？",
            "面团为什么会发起来？",
            "什么样的密码才安全？",
            "各大洲的面积、人口和最高点分别是多少？",
            "水稻、小麦和玉米在蛋白质、产量和用水量上有什么区别？",
            "潮汐是怎么形成的？",
            "怎样才能睡得更好？",
            "秋天树叶为什么会变色？",
            "铁、铜和金的密度、熔点和价格分别是多少？",
            "跑步、骑车和游泳在强度、花费和风险上有什么区别？",
            "蜜蜂是怎么酿蜜的？",
            "自行车平时怎么保养？",
            "冰为什么会浮在水上？",
            "四颗类地行星的直径、自转周期和卫星数分别是多少？",
            "羊毛、棉和亚麻在保暖、重量和打理上有什么区别？",
            "彩虹是怎么形成的？",
        ),
    ),
}


@dataclass(frozen=True)
class Script:
    language: str
    turns: int
    pad: int
    """Characters of filler before each question but the first."""
    opening: str
    word: str
    """What every reply must contain: the name, or the owner's own word."""
    code: str = ""
    """Asked for on the last turn. The owner's own opening has none."""
    questions: tuple[str, ...] = ()
    """The owner's own, which take the place of the fixed ones."""
    compact_before: int = 0
    """The turn before which the scratch session is compacted on purpose, or 0."""

    def question(self, turn: int) -> str:
        questions = self.questions or _WORDINGS[self.language].questions
        question = questions[(turn - 1) % len(questions)]
        return f"{self.opening}\n\n{question}" if turn == 1 else question

    @property
    def code_question(self) -> str:
        return _WORDINGS[self.language].code_question

    def padded(self, turn: int, question: str) -> str:
        if turn == 1 or not self.pad:
            return question
        return "".join(islice(cycle(_WORDINGS[self.language].filler), self.pad)) + f"\n\n{question}"


def built_in(language: str, turns: int, pad: int, random: Random, known: str = "") -> Script:
    """With a name that is not in `known`, the text that the model is given anyway."""
    wording, name = _WORDINGS[language], made_up_name(language, random, known)
    code = f"{random.choice(wording.code_stems)}{random.randrange(1000, 10_000)}"
    return Script(language, turns, pad, wording.opening.format(name=name, code=code), name, code)


def made_up_name(language: str, random: Random, known: str) -> str:
    names, known = _WORDINGS[language].names, fold(known)
    return random.choice([name for name in names if fold(name) not in known] or names)
