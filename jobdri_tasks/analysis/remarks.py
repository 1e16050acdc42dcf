"""Holds the model's own prose, its reasons, titles and feedback, to what the letter and the posting say."""

import re

from jobdri_tasks.analysis import wording
from jobdri_tasks.analysis.references import References
from jobdri_tasks.text.facts import technologies
from jobdri_tasks.text.segments import segment

_QUOTATION = re.compile(r"""“[^“”]+”|‘[^‘’]+’|"[^"]+"|'(?<![A-Za-z0-9]')[^']+'(?![A-Za-z])|「[^」]+」|『[^』]+』""")
_ELLIPSIS = re.compile(r"…+|\.{2,}|~|\(중략\)")
_ATTRIBUTED = re.compile(r"(?:이?라)?(?:는|고) |[은는이가]? ?(?:표현|문장|문구|부분|대목)")
_ADVICE = re.compile(r"세요|십시오|좋[겠습]|권합|바랍|야 합|필요|[하쓰으이리꾸치주내]면 ")
# What a coach may say that no source does: a sample, a supposition, a count of the letter's parts, a plan's horizon.
_SAMPLE = re.compile(
    rf"(?:(?:{_QUOTATION.pattern})(?:,|이?나|[와과])? ?){{1,4}}"
    r"(?=처럼|[와과]? ?같[이은]| ?등|(?:이?라는)? 식|으?로 (?:바[꾸꿔]|고[치쳐]))"
    r"|(?:예를 들[어면]|예컨대|가령|예시?[:)]).*|(?<!\S)(?:[^\s,]+ ){0,2}[^\s,]+(?:처럼|[와과] 같이| 같은)"
    r"|(?<!\S)(?:[^\s,]+ ){1,4}[^\s,]+다면"
    r"|(?:\d+(?:~\d+)?(?:년|개월)[,·] ?)*\d+(?:~\d+)?(?:년|개월) ?(?:안|이?내|뒤|후|차|단위)"
)
_FEW = r"(?:(?<![\d,.])[1-5](?:[~,·] ?[1-5])*|(?<![가-힣])(?:한두|두세|서너|[두세네]|다섯))"
_PART = "(?:문항|답변|문장|문단|사례|경험|요건|항목|근거|예시)"
_OWN_COUNT = re.compile(
    rf"{_FEW} ?(?:(?:번째?|개의?)? ?{_PART}|가지|줄|단계)|{_PART}[을를은는이가]? ?(?:중 )?{_FEW}[번개]?(?![\d%명년배])"
    r"|\d+자(?![가-힣])|(?<![A-Za-z])Q[1-5]"
)
_PARAPHRASE_SHARE = 0.6  # of a quotation's words, which the applicant did write


def grounded(offered: str, references: References) -> str:
    """The prose without each sentence that copies a reference, or that credits the applicant with something new."""
    text = wording.readable(offered)
    if (whole := _checked(text, references)) is not None:
        return whole
    kept = " ".join(filter(None, (_checked(part.text, references) for part in segment(text))))
    return "" if references.unfit(kept) else kept


def _checked(text: str, references: References) -> str | None:
    """The text, with a paraphrase taken out of its quotation marks, or None if it is unsound."""
    if references.unfit(text):
        return None
    own = references.own
    names = own.lacks_names(text)
    quotations = [found for found in _QUOTATION.finditer(text) if not _is_exact(found[0][1:-1], references)]
    if not (names or quotations or own.lacks_figures(text)):
        return text
    samples = [
        (part.start + found.start(), part.start + found.end())
        for part in segment(text)
        if _ADVICE.search(part.text)
        for found in _SAMPLE.finditer(part.text)
    ]
    claims = text
    for start, end in samples:
        claims = claims[:start] + " " * (end - start) + claims[end:]
    if own.lacks_figures(_OWN_COUNT.sub(" ", claims)) or references.lends(names):
        return None
    # A term that is no known technology, such as STAR or 클라우드, is a coach's vocabulary.
    if any(technologies(name) for name in names if name in claims):
        return None
    for found in reversed(quotations):
        if claims[found.start()] == " ":
            continue
        words = found[0][1:-1].split()
        known = sum(references.has_own(word[:2]) for word in words)
        is_sentence = found[0].rstrip("”’\"'」』. ").endswith("다")
        if known < _PARAPHRASE_SHARE * len(words) and (is_sentence or _ATTRIBUTED.match(text, found.end())):
            return None
        text = text[: found.start()] + found[0][1:-1] + text[found.end() :]
    return text


def _is_exact(quotation: str, references: References) -> bool:
    return all(references.has_own(piece.strip(" .,")) for piece in _ELLIPSIS.split(quotation))
