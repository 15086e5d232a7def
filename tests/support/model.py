"""A loopback model that speaks OpenAI's streamed chat completions.

`model.answer` is a function, plain or async, from a `ModelRequest` to text, a `ToolCall` or a `Failure`.
"""

import inspect
import json
import time
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.loopback import Log, LoopbackServer


def message_text(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


@dataclass
class ModelRequest:
    body: dict
    at: float = field(default_factory=time.perf_counter)

    @property
    def messages(self):
        return self.body["messages"]

    def texts(self, *roles):
        return [message_text(message) for message in self.messages if message["role"] in roles]

    @property
    def system(self):
        return "\n".join(self.texts("system", "developer"))

    @property
    def text(self):
        """All that the model can read."""
        return "\n".join(map(message_text, self.messages))

    @property
    def prompt(self):
        """What the user's side has said since the model last spoke, with OpenClaw's wrapping."""
        roles = [message["role"] for message in self.messages]
        start = max((index for index, role in enumerate(roles) if role == "assistant"), default=0)
        return "\n".join(message_text(turn) for turn in self.messages[start:] if turn["role"] == "user")

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools") or []]


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: dict


@dataclass(frozen=True)
class Failure:
    status: int = 500
    message: str = "The model failed"


class ModelServer(LoopbackServer):
    def __init__(self):
        self.requests = Log()
        self.id_padding = 0  # OpenClaw stores a reply's id, and never sends it back.
        # Numbered, so that no reply can be taken for an earlier one.
        self.answer = lambda request: f"Reply {len(self.requests)}."

    def routes(self):
        return [web.post("/v1/chat/completions", self._complete)]

    async def _complete(self, http_request):
        request = ModelRequest(await http_request.json())
        self.requests.append(request)
        number = len(self.requests)
        answer = self.answer(request)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, Failure):
            return web.json_response({"error": {"message": answer.message}}, status=answer.status)
        if isinstance(answer, ToolCall):
            function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
            call = {"index": 0, "id": f"call{number}", "type": "function", "function": function}
            delta, finish = {"tool_calls": [call]}, "tool_calls"
        else:
            delta, finish = {"content": answer}, "stop"
        read, written = len(request.text) // 4, len(str(answer)) // 4 + 1
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        head = {
            "id": f"chat{number}" + "0" * self.id_padding,
            "object": "chat.completion.chunk",
            "model": request.body["model"],
        }
        chunks = [
            {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
            {"choices": [], "usage": usage},
        ]
        events = [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]
        stream = "".join(f"data: {event}\n\n" for event in events)
        return web.Response(text=stream, content_type="text/event-stream")
