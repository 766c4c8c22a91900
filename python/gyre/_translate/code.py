"""Gyre text as a tree, so that lines can be added to earlier blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from gyre._translate.source import Place

_KEYWORDS = """_ acq_rel acquire approximate bf16 bool break builtin by const continue else f16 f32 f64 false fast fn
    for from fused i16 i32 i64 i8 if in kernel let mut pipeline queue relaxed release return shared spread step struct
    true type u16 u32 u64 u8 uninit unroll use var while with"""
_TOKENS = re.compile(r'"[^"]*"|\w+(?:\.\w+)*')


def words_of(text: str) -> list[str]:
    return _TOKENS.findall(text)


@dataclass
class Block:
    """With no head, its items belong to the block around it."""

    head: str = ""
    place: Place | None = None
    items: list["Block | tuple[str, Place]"] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return all(isinstance(item, Block) and not item.head and item.is_empty for item in self.items)

    def lines(self, depth: int = 0) -> Iterator[tuple[int, str, Place | None]]:
        if self.head == "else" and self.is_empty:
            return
        if self.head:
            yield depth, self.head + " {", self.place
        for item in self.items:
            inner = depth + bool(self.head)
            yield from item.lines(inner) if isinstance(item, Block) else [(inner, *item)]
        if self.head:
            yield depth, "}", None

    def words(self) -> dict[str, None]:
        """In order of first appearance."""
        return dict.fromkeys(word for _, line, _ in self.lines() for word in words_of(line))

    def render(self) -> str:
        out: list[str] = []
        last = None
        for depth, text, place in self.lines():
            if text == "else {":
                out[-1] += " else {"
                continue
            if place is not None and place != last:
                out.append("  " * depth + place_comment(last := place))
            out.append("  " * depth + text)
        return "\n".join(out) + "\n"


def place_comment(place: Place) -> str:
    """Gyre reports all that follows as being at this place."""
    comment = f"//at {place.file}:{place.line}:{place.column}: {place.text}"
    return re.sub("[\0-\b\n-\x1f\ud800-\udfff]", "?", comment)


def quoted(text: str) -> str:
    data = text.encode(errors="replace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\x{b:02x}" for b in data) + '"'


class Names:
    """No name is used twice in a translation, so a kernel's parameters can have the names that it captures."""

    def __init__(self) -> None:
        self._taken = set(_KEYWORDS.split())
        self._counts: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        name = wanted = re.sub(r"[^A-Za-z0-9_]", "u", wanted)
        while name in self._taken:
            self._counts[wanted] = self._counts.get(wanted, 1) + 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._taken.add(name)
        return name
