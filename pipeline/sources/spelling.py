"""Tells when two cells say the same thing, however an export spells them."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from pipeline.sources.numbers import NULL_SPELLINGS

TRUE, FALSE = "1", "0"


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_YES = word_set("1 yes y true t si s sim oui ja tak evet verdadero verdadeiro vrai wahr vero waar")
_NO = word_set("0 no n false f nao non nein nee nie nej falso faux falsch onwaar")
_ACCENTS_AND_INVISIBLES = re.compile("[\u0300-\u036f\u200b\ufeff]")
_PLAIN_NUMBER = re.compile(r"(-?)0*([0-9]+)(?:[.,]([0-9]+))?")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def fold(cell: str) -> str:
    """What is left without case, accents and spacing, `408.0` being `408`. Empty for a blank."""
    text = " ".join(_unaccented(cell).replace("\0", " ").casefold().split())
    if number := _PLAIN_NUMBER.fullmatch(text):
        sign, whole, decimals = number.groups("")
        # Three zeros may be thousands.
        decimals = decimals if len(decimals) == 3 else decimals.rstrip("0")
        return f"{sign}{whole}.{decimals}".removesuffix(".")
    return "" if text in NULL_SPELLINGS else text


def fold_flag(cell: str) -> str:
    """Like `fold`, with every spelling of yes as TRUE and of no as FALSE."""
    folded = fold(cell)
    return TRUE if folded in _YES else FALSE if folded in _NO else folded


def folder_for(levels: Iterable[str]) -> Callable[[str], str]:
    """`fold_flag` for a column of nothing but yes and no; elsewhere `S` may be a size and `N` the north."""
    return fold_flag if set(map(fold_flag, levels)) - {""} == {TRUE, FALSE} else fold


def words_in(text: str) -> list[str]:
    """The folded words of a header or a label: `CustomerID` and `customer_id` both give customer, id."""
    return [word.casefold() for word in _WORD.findall(_unaccented(text))]


def made_of(name: str, vocabulary: frozenset[str]) -> set[str]:
    """The words of a name that holds no others, even if it is `MONTHLYCHARGES`; or else none."""
    word = "|".join(sorted(vocabulary, key=lambda word: (-len(word), word)))
    joined = "".join(words_in(name))[:60]
    found = re.fullmatch(f"({word})" + f"({word})?" * 5, joined)
    return set(filter(None, found.groups())) if found else set()


def _unaccented(text: str) -> str:
    return text if text.isascii() else _ACCENTS_AND_INVISIBLES.sub("", unicodedata.normalize("NFKD", text))
