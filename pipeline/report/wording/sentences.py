"""Puts messages into words. Each file beside this one holds the sentences of one topic, by their code.

Those that managers read are marked with `N_` or `N_plural`. The rest are for ops, and stay English.
"""

from collections.abc import Iterable

from pipeline.core.messages import Alert, Explained, Message
from pipeline.report.translation import ENGLISH, Translator
from pipeline.report.wording import campaign, contacts, data, health, model, teams

_TOPICS = (campaign, contacts, data, health, model, teams)
SENTENCES: dict[str, str | tuple[str, str]] = {
    code: sentence for topic in _TOPICS for code, sentence in topic.SENTENCES.items()
}


def in_words(messages: Iterable[Message], words: Translator = ENGLISH) -> str:
    return " ".join(_sentence(one, words) for one in messages)


def worded(alert: Alert) -> Alert:
    return alert.model_copy(update={"message": in_words(alert.parts)}) if alert.parts else alert


def with_note[Finding: Explained](finding: Finding, words: Translator = ENGLISH) -> Finding:
    return finding.model_copy(update={"note": in_words(finding.why, words)})


def _sentence(message: Message, words: Translator) -> str:
    sentence = SENTENCES[message.code]
    if isinstance(sentence, str):
        return words.gettext(sentence, **message.facts)
    count = message.facts["count"]
    assert isinstance(count, int | float)
    return words.ngettext(*sentence, count, **message.facts)
