"""Changes of wording that keep an honest item's meaning and get it past Spring's tests for phrases and lengths."""

import re

from jobdri_tasks.analysis.filters import CREDENTIAL, squeeze
from jobdri_tasks.text.clean import clean
from jobdri_tasks.text.length import units
from jobdri_tasks.text.segments import segment

_CITATION = re.compile(
    r" ?\(\[\d+\](?:, ?\[\d+\])*\)|(?:\[\d+\]번?|(?<!\d)\d+번) ?문장|\[\d+\]번?([는가를와로]?)(?=([가-힣])?)"
)
_AFTER_CONSONANT = {"는": "은", "가": "이", "를": "을", "와": "과", "로": "으로", "": ""}
_DENIED_DOUBT = re.compile(
    r"(?:(근거|성과|수치)가|(구체성|보완)이)(?= ?(?:부족|필요)(?:하지[는도]? ?않|치 ?않|함?이? ?없|하다고 보기 어렵))"
)
# Spring takes these for advice. They are the applicant's own words only where the original sentence has them.
_OWN_WORDS = {
    "제시하겠": "내놓겠",
    "추가하겠": "더하겠",
    "보완하겠": "보완해 나가겠",
    "강조하겠": "강조해 나가겠",
    "드러내겠": "보여 드리겠",
    "필요합니다": "필요하다고 생각합니다",
    "해야 합니다": "해야 한다고 생각합니다",
    "작성할 수 있": "작성해 낼 수 있",
    "설명할 수 있": "설명해 낼 수 있",
    "추가할 수 있": "더할 수 있",
    "수정할 수 있": "고칠 수 있",
    "구체적으로 설명": "자세히 설명",
    "구체적으로 작성": "자세히 작성",
    "명확히 설명": "분명하게 설명",
    "명확히 작성": "분명하게 작성",
}
_OWN_WORD = re.compile("|".join(_OWN_WORDS))
# Subjects of work in which Spring sees a credential: OPIc in topic, 전공 in 전공정.
_SUBJECTS = {
    "topic": "토픽",
    "전공정": "전(前)공정",
    "다국적": "글로벌",
    "전국적": "전국",
    "연령대": "세대",
    "연령별": "세대별",
}
_SUBJECT = re.compile(r"topics?(?![a-z])|" + "|".join(_SUBJECTS), re.IGNORECASE)
_WORD_JOINT = re.compile(r"(?<=[가-힣]{2}) (?=[가-힣])")


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def readable(text: str) -> str:
    """The model's prose on one line, without the line numbers of the prompt, which the applicant never sees."""

    def in_words(citation: re.Match[str]) -> str:
        if citation.group().endswith("문장"):
            return "해당 문장"
        return f"해당 문장{_AFTER_CONSONANT[citation[1]]}" if citation[1] or citation[2] else ""

    text = one_line(text)
    return one_line(_CITATION.sub(in_words, text)) if "[" in text or "번" in text else text


def opening(text: str, most_units: int) -> str:
    """As much of the text's start as fits, ending at a word where it has one. Still an exact piece of the text."""
    if units(text) <= most_units:
        return text
    head = text[:most_units].encode("utf-16-le")[: 2 * most_units].decode("utf-16-le", "ignore")
    end = head.rfind(" ")
    return (head[:end] if end > len(head) // 2 else head).rstrip()


def headline(text: str, most_units: int) -> str:
    """The text if it fits, else its first sentence, else its start and an ellipsis."""
    if units(text) <= most_units:
        return text
    first = segment(text)[0].text
    return first if units(first) <= most_units else opening(first, most_units - 1) + "…"


def without_denied_doubts(reason: str) -> str:
    """Spring reads `보완이 필요하지 않습니다` as a doubt, and `보완은 필요하지 않습니다` as none."""
    return _DENIED_DOUBT.sub(lambda found: f"{found[1]}는" if found[1] else f"{found[2]}은", reason)


def without_own_advice_words(rewrite: str, sentence: str) -> str:
    own = squeeze(clean(sentence))
    return _OWN_WORD.sub(lambda found: _OWN_WORDS[found[0]] if squeeze(found[0]) in own else found[0], rewrite)


def without_false_credentials(keyword: str) -> str:
    def parted(joint: re.Match[str]) -> str:
        """Spring finds 전공 across the space of 안전 공학, and not across a no-break space."""
        return "\xa0" if CREDENTIAL.fullmatch(joint.string[joint.start() - 1] + joint.string[joint.end()]) else " "

    return _WORD_JOINT.sub(parted, _SUBJECT.sub(lambda found: _SUBJECTS[found[0].lower().rstrip("s")], keyword))
