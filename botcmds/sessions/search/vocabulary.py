"""What the search knows of English and Chinese."""

_IRREGULAR = """
arise arose arisen, awake awoke, become became, begin began begun, bend bent, bite bitten, bleed bled,
blow blew blown, break broke broken, breed bred, bring brought, build built, burn burnt, buy bought,
catch caught, choose chose chosen, come came, deal dealt, dig dug, draw drew drawn, dream dreamt,
drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought,
find found, flee fled, fly flew flown, forbid forbade forbidden, forget forgot forgotten,
forgive forgave forgiven, freeze froze frozen, get got gotten, give gave given, go went gone goes,
grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, lay laid,
lead led, learn learnt, leave left, lend lent, light lit, lose lost, make made, mean meant, meet met,
overcome overcame, pay paid, ride rode ridden, ring rang rung, rise risen, run ran, say said, see saw seen,
seek sought, sell sold, send sent, sew sewn, shake shook shaken, shoot shot, show shown, sing sang sung,
sink sank sunk, sit sat, sleep slept, slide slid, speak spoke spoken, spend spent, stand stood,
steal stole stolen, stick stuck, sting stung, strike struck, swear swore sworn, sweep swept, swim swam swum,
take took taken, teach taught, tear tore torn, tell told, think thought, throw threw thrown,
understand understood, wake woke woken, wear wore worn, win won, withdraw withdrew withdrawn,
write wrote written, child children, foot feet, goose geese, knife knives, man men, mouse mice,
person people, shelf shelves, tooth teeth, wife wives, woman women, color colour colours,
favorite favourite favourites fave fav faves, center centre, theater theatre, neighbor neighbour neighbours,
gray grey, birthday bday
"""
BASE_FORMS = {form: forms[0] for forms in map(str.split, _IRREGULAR.split(",")) for form in forms[1:]}

EMPTY_WORDS = frozenset(
    """
a about after again all also am an and any anything are aren as at be because been before being both but by
can could did didn do does doesn doing don done during each either else ever for from had has have having he
her here hers herself him himself his how i if in into is isn it its itself just me might more most much must
my myself of off on once or other our ours out over own s shall she should so some something such than that
the their theirs them themselves then there these they this those through to too up us very was wasn we were
what when where which while who whom whose why will with would you your yours not no yes many
hi hello hey ok okay thanks thank please
""".split()  # noqa: SIM905
)
"""They say nothing of what is being looked for."""

ASKING_WORDS = frozenset(
    """
say said says tell told mention mentioned mentions remember remind recall talk talked discuss discussed
kind kinds type types sort thing things likely describe described according ago earlier recently put
""".split()  # noqa: SIM905
)
"""They are mostly about the asking, and seldom in the answer."""

EMPTY_CHINESE = """
为什么 怎么样 是不是 有没有 还记得 记不记得 什么时候 我们 你们 他们 她们 咱们 什么
怎么 如何 哪些 哪个 哪里 哪儿 多少 曾经
记得 提到 提过 说过 告诉 关于 那个 这个 那些 这些 这天 那天
当时 之前 以前 上次 对吗 一下 一些 一个 请问 你好 谢谢 好的
我 你 您 他 她 它 的 了 吗 呢 吧 啊 呀 嗯 是 在 和 给 过 哪 谁 曾 啥
""".split()  # noqa: SIM905

ASKING_CHINESE = ["聊天", "聊", "话题", "分享", "很多", "事情", "东西", "内容", "具体"]

WHOLE_CHINESE = """
过敏 过期 过年 过节 过程 过户 过滤 过夜 难过 超过 通过 在线 存在 和平 目的 的士 了解 酒吧 网吧 吉他
""".split()  # noqa: SIM905
"""Words that hold one of those characters."""

_ALIKE = """
mother mom mum mommy, father dad daddy, parent mother father mom dad, grandmother grandma granny,
grandfather grandpa, child kid son daughter, sibling brother sister, spouse wife husband partner,
friend buddy pal, dog puppy pup, cat kitten kitty, pet dog cat puppy, photo picture pic photograph,
movie film, book novel read, buy purchase, job work career, trip travel vacation holiday visit journey,
car vehicle, home house apartment, doctor dentist hospital, ill sick, begin start, finish complete,
like love enjoy favorite, recommend suggest advice tip, food meal dish recipe, song music,
competition contest tournament, exercise workout gym, phone mobile, price cost, injury hurt,
store shop, class course lesson, school college university, problem issue trouble, die death passed,
marry wedding, attend go join
"""
ALIKE = [group.split() for group in _ALIKE.split(",")]
"""Everyday words that people use for one another."""
