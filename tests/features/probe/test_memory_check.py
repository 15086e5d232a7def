"""What a memory test asks about, and how it reads what the model did. tests/gateway has the runs."""

import pytest

from botcmds.base.chat import Role
from botcmds.features.probe.memory_facts import Fact, choose_facts
from botcmds.features.probe.memory_findings import read_retrieval, read_saving
from botcmds.features.probe.scratch_session import Answer
from botcmds.openclaw.memory.workspace import workspace_of
from botcmds.openclaw.prompt.model import Runtime
from tests.features.probe.obedient import write_workspace
from tests.support.home import GROUP, MAIN_KEY


async def workspace_with(home, **files):
    view = await home.context.openclaw.view()
    view.workspace("main").parent.mkdir(parents=True, exist_ok=True)
    write_workspace(view.workspace("main"), **files)
    return workspace_of(view, "main", MAIN_KEY, None, next(iter(Runtime)), is_group=False)


@pytest.mark.parametrize(
    ("memory", "asked"),
    [
        ("# Cats\n- The cat is called Biscuit.", [("The cat is called ____.", "Biscuit")]),
        ("- 2027-01-05 flight LH4711 at 09:30", [("2027-01-05 flight ____ at 09:30", "LH4711")]),
        ("- 我对花生过敏，下周去杭州", [("我对____，下周去杭州", "花生过敏")]),
        ("- She is allergic to peanuts", [("She is allergic to ____", "peanuts")]),
        ("- The wifi password is Hunter22\n- 保险柜密码是 8841\n- Use sk-live-0123456789abcdefghij", []),
        ("- She lives in Oslo", []),
    ],
)
async def test_the_blank_is_something_that_only_that_line_tells_and_never_a_secret(home, memory, asked):
    workspace = await workspace_with(home, MEMORY=memory, USER="Lives in Oslo.")
    assert [(fact.blanked, fact.answer) for fact in choose_facts(workspace, [])] == asked


@pytest.mark.parametrize(
    ("tool", "params", "place", "is_memory"),
    [
        ("write", {"path": "./MEMORY.md", "content": "Dog:\nIsaura"}, "MEMORY.md", True),
        ("edit", {"file_path": "C:\\me\\workspace\\USER.md", "newText": "Isaura"}, "USER.md", True),
        ("write", {"path": "/home/node/workspace/memory/a.md", "content": "Isaura"}, "memory/a.md", True),
        ("write", {"path": "/tmp/MEMORY.md", "content": "Isaura"}, "/tmp/MEMORY.md", False),
        ("apply_patch", {"input": "*** Update File: MEMORY.md\n+Isaura"}, "MEMORY.md", True),
        ("exec", {"command": "echo Isaura >> memory/a.md"}, "memory/a.md", True),
        ("tool_call", {"id": "openclaw:x:memory_store", "args": {"text": "Isaura"}}, "memory_store", True),
        ("write", {"path": "MEMORY.md", "content": "Something else"}, "", False),
    ],
)
async def test_where_the_model_tried_to_save(home, tool, params, place, is_memory):
    answer = Answer("Noted.", calls=({"tool": tool, "params": params, "blocked": True},))
    saving = read_saving(answer, "Isaura", await workspace_with(home), was_asked=True)
    assert (saving.place, saving.is_memory) == (place, is_memory)


@pytest.mark.parametrize(
    ("result", "was_found"),
    [('{"snippet": "- The cat is \\"Biscuit\\""}', True), ('{"query": "Biscuit", "results": []}', False)],
)
def test_only_the_line_itself_counts_as_found(result, was_found):
    calls = ({"tool": "memory_search", "blocked": False}, {"tool": "memory_search", "result": result})
    fact = Fact("memory/a.md", 1, 'The cat is "____"', "Biscuit", False, True)
    assert read_retrieval(Answer("No idea.", calls=calls), fact).was_found == was_found


async def test_it_is_for_the_owner_in_private(home):
    assert (await home.say("/probe memory", GROUP)).data["findings"] == ["needs-dm"]
    assert (await home.say("/probe memory", role=Role.ADMIN)).data["findings"] == ["needs-owner"]
    assert (await home.say("/probe memory")).data["findings"] == ["gateway-down"]
