"""What a conversation asks, and what it gets. Both travel over the control socket as JSON.

The prompt hook imports this module, so it imports little.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

from ..agents.events import Event
from ..agents.registry import DEFAULT_AGENT
from ..base.errors import UserError
from ..base.folders import is_markdown

TRANSCRIPT_BYTES = 1024 * 1024
"""Only so much of a transcript's end is read."""

_USUAL_WAIT_S = 1.2
_REPLY_CHARS = 300
_CALLS = 8
_CALL_CHARS = 80

Tier = Literal["excerpt", "pointer"]


class Request(NamedTuple):
    query: str
    asker: Mapping[str, object]
    """Who asks, which decides what they may see. In JSON its fields stand beside the others."""
    session: str = ""
    reply: str = ""
    """The end of the agent's last reply, which is what a bare "yes" agrees to."""
    work: str = ""
    """The agent's latest commands, and the files that it read and wrote."""
    shown: Sequence[str] = ()
    """The keys of the memories that the conversation already has."""
    pointed: Sequence[str] = ()
    """The keys of those that it has had a pointer to, and the paths of files of many entries."""
    opened: Sequence[str] = ()
    """The paths of the notes that reached it in some other way."""
    pinned: bool = False
    """Asks for the memories that are always given, instead of those that bear on the query."""
    wait_s: float = _USUAL_WAIT_S
    """How long the model is awaited before words alone are used."""

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        given = {name: fields[name] for name in cls._fields if fields.get(name) is not None}
        given |= {"query": fields.get("query"), "asker": {"agent": DEFAULT_AGENT, **fields}}
        request = cls(**given)
        for name in ("query", "session", "reply", "work"):
            if not isinstance(getattr(request, name), str):
                raise UserError(f"`{name}` must be a string")
        for name in ("shown", "pointed", "opened"):
            keys = getattr(request, name)
            if not isinstance(keys, list | tuple) or any(isinstance(k, list | dict) for k in keys):
                raise UserError(f"`{name}` must be a list of what earlier answers gave")
        if not isinstance(request.wait_s, int | float) or not request.wait_s >= 0:
            raise UserError("`wait_s` must be a number of seconds")
        return request

    def to_json(self) -> dict[str, object]:
        fields = self._asdict()
        return {**fields.pop("asker"), **fields}

    def following(self, history: Iterable[Event]) -> Self:
        """The same request, knowing what the transcript shows before it."""
        reply, calls, opened = "", list[str](), list(self.opened)
        for event in history:
            paths = [*event.reads, *(write.path for write in event.writes)]
            opened = [] if event.is_context_lost else opened
            opened += filter(is_markdown, paths)
            reply = event.reply or reply
            if event.kind == "before_tool" and (event.command or paths):
                calls.append(event.command or "/".join(paths[0].split("/")[-3:]))
        work = "\n".join(call[:_CALL_CHARS] for call in calls[-_CALLS:])
        latest_last = list(dict.fromkeys(reversed(opened)))[::-1]
        return self._replace(reply=reply[-_REPLY_CHARS:], work=work, opened=latest_last)


class RecalledMemory(NamedTuple):
    key: str
    """Equal memories share it, and it changes with their text."""
    path: str
    line: int
    tier: Tier
    title: str
    """One line that says what it is about."""
    text: str
    """With credentials masked. For a pointer, it is the title."""
    is_whole: bool
    is_entry: bool
    """Whether the file holds other memories too."""
    importance: float
    age_days: float
    recency: float
    score: float
    relevance: float
    stale: Sequence[str] = ()
    """What has changed in the project since it was written."""
    superseded_by: str | None = None


class Recollection(NamedTuple):
    memories: list[RecalledMemory]
    chars: int
    """The budget for showing them."""
    by_meaning: bool = False
    unembedded: int = 0
    """How many files the model has yet to read."""

    @classmethod
    def from_json(cls, fields: Any) -> Self:
        return cls(**fields | {"memories": [RecalledMemory(**each) for each in fields["memories"]]})

    def to_json(self) -> dict[str, object]:
        return self._asdict() | {"memories": [each._asdict() for each in self.memories]}
