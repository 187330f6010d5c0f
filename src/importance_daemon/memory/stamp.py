"""The stamp beside a score, which lets a file say who scored it and for what text."""

import hashlib
import re
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

from ..base.errors import RefusedError
from ..base.text import BOM
from .frontmatter.header import STAMP_KEY

STAMP_VERSION = 1
HASH_DIGITS = 12

_WORD = r"[A-Za-z0-9_.:/@+=-]+"
_SCORE = r"0\.[0-9]{1,2}|1\.00?|[01]"
_STAMP = re.compile(rf"v1 ({_SCORE}) (\S+) ([0-9a-f]{{{HASH_DIGITS}}})( .+)?")
_LATER_VERSION = re.compile(r"v(?!1\b)[1-9][0-9]{0,5}\b")


AGENT = "agent"
"""The source of a score that an agent set. It ranks as an LLM's, so it lasts until an edit."""
PINNED = "explicit"
"""The source of the user's own score, where we keep it for a file that we may not write."""
LOCAL_MODEL = 4
"""Raised with each new head, so that earlier heads' scores are bettered once. An earlier release
leaves a higher number alone, so two that share a folder settle."""
LOCAL_MODEL_NOTE = f"model={LOCAL_MODEL}"


class Rank(IntEnum):
    """How far a source of scores can be trusted."""

    MOCK = 0
    FALLBACK = 1
    OLD_LOCAL = 2
    LOCAL = 3
    LLM = 4


_RANKS = {"mock": Rank.MOCK, "fallback": Rank.FALLBACK, "local": Rank.LOCAL}


def rank_of(source: str) -> Rank:
    return _RANKS.get(source, Rank.LLM)


def llm_source(model: str) -> str:
    """A model's name as one word that needs no quoting and cannot pass for another source."""
    word = "_".join(re.findall(_WORD, model))[:100].strip(":") or "llm"
    return f"llm/{word}" if word in (*_RANKS, AGENT, PINNED) else word


@dataclass(frozen=True, slots=True)
class Stamp:
    score: float
    source: str
    text_hash: str
    notes: tuple[str, ...] = ()
    """Further words: what `unscore` must put back, and the score before bias."""

    @classmethod
    def for_text(cls, digest: bytes, score: float, source: str, *notes: str) -> Self:
        return cls(round(score, 2), source, digest.hex()[:HASH_DIGITS], notes)

    @classmethod
    def parse(cls, value: object) -> Self:
        text = " ".join(value.split()) if isinstance(value, str) else ""
        if match := _STAMP.fullmatch(text):
            return cls(float(match[1]), match[2], match[3], tuple((match[4] or "").split()))
        if later := _LATER_VERSION.match(text):
            raise RefusedError(f"its stamp has the later format {later[0]}; upgrade this program")
        raise RefusedError(
            f"its `{STAMP_KEY}` stamp is unreadable; delete that line to keep the value, "
            "or both lines to have it scored"
        )

    def __str__(self) -> str:
        head = f"v{STAMP_VERSION} {self.score:.2f} {self.source} {self.text_hash}"
        return " ".join((head, *self.notes))

    @property
    def rank(self) -> Rank:
        if (rank := rank_of(self.source)) is not Rank.LOCAL:
            return rank
        model = self.note("model") or ""
        is_old = not re.fullmatch("[0-9]{1,9}", model) or int(model) < LOCAL_MODEL
        return Rank.OLD_LOCAL if is_old else rank

    @property
    def raw_score(self) -> float:
        """The score before the user's bias rules were applied."""
        raw = self.note("raw") or ""
        return float(raw) if re.fullmatch(_SCORE, raw) else self.score

    def covers(self, digest: bytes) -> bool:
        return digest.hex().startswith(self.text_hash)

    def agrees_with(self, value: object) -> bool:
        try:
            return round(float(str(value)), 2) == self.score
        except ValueError:
            return False

    def note(self, name: str) -> str | None:
        """The value of a `name=value` word."""
        values = (word.partition("=")[2] for word in self.notes if word.startswith(f"{name}="))
        return next(values, None)


def normalise(text: str) -> str:
    return text.removeprefix(BOM).replace("\r\n", "\n").replace("\r", "\n").strip()


def text_digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()
