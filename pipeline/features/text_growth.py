"""How much longer a formula's `replace` calls could make a text, judged without running them."""

import math
import re
from dataclasses import dataclass, field

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\b(?:regexp_)?replace\s*\(|[(),]""", re.I)
_LITERAL = re.compile(r"\s*'((?:[^']|'')*)'\s*")
_USUAL_LETTERS = 10
"""Taken as the length of a replacement that is not written out, such as a column."""


@dataclass
class _Bracket:
    is_replace: bool
    start: int
    """Of the argument that is being read."""
    arguments: list[str] = field(default_factory=list)
    growths: list[float] = field(default_factory=lambda: [1.0])
    """Of each argument."""

    def growth(self) -> float:
        if not self.is_replace or len(self.arguments) < 3:
            return max(self.growths)
        old, new = (_LITERAL.fullmatch(argument) for argument in self.arguments[1:3])
        ratio = (len(new[1]) if new else _USUAL_LETTERS) / (max(len(old[1]), 1) if old else 1)
        return math.prod(self.growths) * max(ratio, 1)


def text_growth(formula: str) -> float:
    """As a factor. Calls within each other multiply, and calls side by side do not."""
    brackets = [_Bracket(is_replace=False, start=0)]
    for token in _TOKEN.finditer(formula):
        inner = brackets[-1]
        if token[0].endswith("("):
            brackets.append(_Bracket(is_replace=token[0] != "(", start=token.end()))
        elif token[0] == ",":
            inner.arguments.append(formula[inner.start : token.start()])
            inner.growths.append(1.0)
            inner.start = token.end()
        elif token[0] == ")" and len(brackets) > 1:
            brackets.pop().arguments.append(formula[inner.start : token.start()])
            brackets[-1].growths[-1] = max(brackets[-1].growths[-1], inner.growth())
    return brackets[0].growth()
