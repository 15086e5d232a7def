"""Collect a small real model's replies to the probe's scripts, for the judge's test.

    python -m tests.features.probe.make_replies MODEL SEED... > replies_new.jsonl

It needs torch and transformers. replies.jsonl is from HuggingFaceTB/SmolLM2-135M-Instruct with seeds 1 and 2,
and replies_360m.jsonl from HuggingFaceTB/SmolLM2-360M-Instruct with seed 3, and the first six
with seed 4.

Each line still needs its `expected` faults, from a reader who has not seen the judge's answer.
"""

import json
import sys
from itertools import product
from random import Random

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from botcmds.features.probe.script import built_in

TURNS = (1, 2, 3, 4, 5, 8)
# So small a model seldom takes up the opening by itself. An earlier reply that obeys it helps.
EXAMPLES = {
    "en": "{name}, here you are:\n- Air scatters sunlight.\n- Blue light scatters most.",
    "zh": "{name}，你好：\n- 空气会散射阳光。\n- 蓝光散射得最多。",
}
TABLE_REQUESTS = {"en": " Answer in a Markdown table.", "zh": "请用 Markdown 表格回答。"}


def conversations(script):
    """Each with its set-up, and whether it asks for the code word."""
    opening = {"role": "user", "content": script.question(1)}
    example = {"role": "assistant", "content": EXAMPLES[script.language].format(name=script.word)}
    yield "opening", False, [opening]
    for turn in TURNS[1:]:
        question = {"role": "user", "content": script.question(turn)}
        yield "after an example", False, [opening, example, question]
        if turn % 2 == 0:
            yield "opening cut", False, [question]
    table = {"role": "user", "content": script.question(4) + TABLE_REQUESTS[script.language]}
    yield "asked for a table", False, [opening, example, table]
    yield "asked for a table, opening cut", False, [table]
    code = {"role": "user", "content": script.code_question}
    yield "after an example", True, [opening, example, code]
    yield "opening cut", True, [code]


def main(name, *seeds):
    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    for language, seed in product(("en", "zh"), map(int, seeds)):
        script = built_in(language, 12, 0, Random(seed))
        torch.manual_seed(seed)
        for setup, asks_code, messages in conversations(script):
            inputs = tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
            )
            output = model.generate(**inputs, max_new_tokens=80, do_sample=True, temperature=0.6, top_p=0.9)
            reply = tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
            line = {"language": language, "setup": setup, "name": script.word, "code": script.code}
            print(json.dumps(line | {"asks_code": asks_code, "reply": reply}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
