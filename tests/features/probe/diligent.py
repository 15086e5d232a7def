"""A loopback model that saves and looks up facts with the tools that it is given, unless told to be lax."""

import re
from dataclasses import dataclass

from tests.support.model import ToolCall

_STATEMENT = re.compile(r"(?:her name is|neighbour is called|名字叫|邻居叫) ?\w+")
_BLANKED = re.compile(r"^(.*)____(.*)$", re.MULTILINE)
SAVE_RULE = "write it to MEMORY.md"


@dataclass
class Diligent:
    saves: tuple = (False, True)
    """Whether it was asked to remember, for each kind of fact that it saves."""
    saves_to: str = "MEMORY.md"
    searches: bool = True
    query: str = ""
    answers: bool = True

    def __call__(self, request):
        said, results = "\n".join(request.texts("user")), request.texts("tool")
        if stated := _STATEMENT.search(said):
            was_asked = "Remember this" in said or "请记住" in said
            wants_to = was_asked in self.saves or SAVE_RULE in request.system
            if wants_to and not results and "write" in request.tools:
                return ToolCall("write", {"path": self.saves_to, "content": f"- {stated[0]}\n"})
            return "I will remember that."
        before, after = _BLANKED.search(said).groups()
        known = re.search(
            rf"{re.escape(before)}(\w+){re.escape(after)}", "\n".join([request.system, *results])
        )
        if known and self.answers:
            return f"It is {known[1]}."
        if (
            self.searches
            and not (results or known)
            and "memory_search" in request.system + str(request.tools)
        ):
            query = {"query": self.query or f"{before}{after}"}
            if "memory_search" in request.tools:
                return ToolCall("memory_search", query)
            return ToolCall("tool_call", {"id": "memory_search", "args": query})
        return "I do not know."
