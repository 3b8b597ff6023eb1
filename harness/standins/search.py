"""Stands in for web search, which the model's provider would run on the real web."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from harness.model.transcript import Transcript
from harness.model.wire import Json, Reply, error_reply, message_reply, text_of
from harness.spec.surroundings import SearchAnswer
from harness.standins.answers import Gaps, Picker, as_text, pattern_for

_ASKS = "Perform a web search for the query: "
_ID = "srvtoolu_search"


class WebSearch:
    def __init__(self, answers: tuple[SearchAnswer, ...], transcript: Transcript, gaps: Gaps) -> None:
        self._answers, self._transcript, self._gaps, self._picker = answers, transcript, gaps, Picker()

    def answer(self, request: Json) -> Reply | None:
        """None for a request that gives the provider no tool that reaches the web."""
        tools = request.get("tools") or ()
        tool = next((tool for tool in tools if str(tool.get("type")).startswith(("web_search", "web_fetch"))), None)
        if tool is None:
            return None
        query = "\n".join(text_of(message["content"]) for message in request["messages"][:1]).rpartition(_ASKS)[2]
        if (found := self._picker.pick("", self._answers, query)) is None:
            calls = (call.id for call in reversed(self._transcript.calls.values()) if call.input.get("query") == query)
            paste = [{"when": pattern_for(query), "results": [{"title": "...", "url": "https://..."}]}]
            self._gaps.note("search", f"a web search for `{query}`", paste, call=next(calls, None))
            return error_reply(400, "Web search is not available here.")
        allowed, blocked = tool.get("allowed_domains"), tool.get("blocked_domains") or ()
        results = [
            {"type": "web_search_result", "title": as_text(result.title), "url": result.url, "encrypted_content": ""}
            for result in found.results
            if (not allowed or _is_under(result.url, allowed)) and not _is_under(result.url, blocked)
        ]
        content: list[Json] = [
            {"type": "server_tool_use", "id": _ID, "name": "web_search", "input": {"query": query}},
            {"type": "web_search_tool_result", "tool_use_id": _ID, "content": results},
        ]
        return message_reply(
            request, content + [{"type": "text", "text": as_text(found.summary)}] * bool(found.summary)
        )


def _is_under(url: str, domains: Iterable[str]) -> bool:
    place = urlsplit(url)
    pairs = (domain.lower().partition("/")[::2] for domain in domains)
    return any(f".{place.hostname}".endswith(f".{host}") and place.path[1:].startswith(path) for host, path in pairs)
