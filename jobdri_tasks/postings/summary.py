"""Holds a posting's summary to the extracted fields, sentence by sentence."""

import re

from jobdri_tasks.postings.values import Extracted
from jobdri_tasks.text.facts import Source, technologies
from jobdri_tasks.text.privacy import has_placeholder
from jobdri_tasks.text.segments import segment

# Terms of employment that a summary could make up without a figure. A row's words stand for one another.
_TERMS = [
    re.compile(row, re.IGNORECASE)
    for row in (
        "연봉|급여|월급|시급|임금|(?<!유지)(?<!유지 )보수(?!적)|(?<!우)대우|처우|보상|salary|compensation",
        "성과급|상여|인센티브|스톡 ?옵션|bonus|stock",
        "복지|복리|혜택|워라밸|benefit",
        "마감|기한|접수|서둘|[상수]시 ?(?:채용|모집|지원)|채용 ?시|[말초순주달월]까지|deadline",
        "무관|누구나|상관 ?없|관계 ?없|없어도|regardless",
        "정규직|full.time",
        "계약직|contract",
        "인턴|intern",
        "재택|원격|remote",
        "신입|entry|junior",
        "학사|대졸|대학|4년제|bachelor",
        "석사|master",
        "박사|ph\\.?d",
        "자격증|면허|기사|licen[cs]e|certifi",
        "영어|토익|toeic|opic|english",
    )
]
# A sentence that says what is demanded or offered must say it in the posting's words, joined by these common ones.
_DEMAND = re.compile(
    r"필수|필요|요구|자격|요건|[어아춰여해]야|갖춘|대상|지원 가능|(?:분|사람|자)[을를만] (?:찾|뽑|모|채용|구)"
)
_OFFER = re.compile(r"우대|조건|제공|보장|지급|드립|받[을습]|지원[할이은]|근무")
_COMMON = re.compile(
    "필수|필요|요구|자격|요건|조건|우대|대상|지원|채용|모집|공고|주요|핵심|기본|담당|수행|업무|직무|역할|포지션|관련|분야|기반"
    "|경험|경력|역량|능력|지식|이해|실무|활용|사용|보유|소지|가능|이상|또는|혹은|그리고|함께|사람|인재|해당|위[한해]|대한|통[한해]"
    "|만[들드]|개발|운영|유지|여부|사항|관리|진행|책임"
    "|[갖있찾뽑맡및등할수본줄]|[하한합해했되된됩될이입]$|[하해합되됩입][는고며여야니어게]|모[십시]|구[합하]|다[루룬룰뤄]|분[을이은]?$"
)
_WORD = re.compile(r"(?<!\w)[가-힣]+|[A-Za-z][A-Za-z0-9+#]+")
_PARTICLE = re.compile("(?<=.)[은는이가을를와과의에로]$")
_PREFERENCE = re.compile("우대|좋습|유리")
_CLAUSE_END = re.compile(r"(?<=[며고]),? |(?<=지만|필수|우대), |(?<=지만) ")
_HANGUL = re.compile("[가-힣]")


def faithful(summary: str, extracted: Extracted, shown: str) -> str:
    """The summary without each sentence that claims what `shown`, the text that it was written from, does not."""
    source = Source(shown)

    def holds(sentence: str) -> bool:
        if has_placeholder(sentence) or source.lacks(sentence):
            return False
        if any(term.search(sentence) and not term.search(shown) for term in _TERMS):
            return False
        return _keeps_to_the_terms(sentence, extracted, shown.lower())

    return " ".join(part.text for part in segment(summary) if holds(part.text))


def _keeps_to_the_terms(sentence: str, extracted: Extracted, shown: str) -> bool:
    demands = _DEMAND.search(sentence)
    if not demands and not _OFFER.search(sentence):
        return True
    required = f"{extracted.company_name} {extracted.posting_name} {extracted.job_title} "
    required += f"{extracted.task} {extracted.requirements}"
    # The words of a translation cannot be looked up.
    if _HANGUL.search(extracted.requirements + extracted.task) and any(stem not in shown for stem in _stems(sentence)):
        return False
    # What is only preferred is not demanded, nor the other way round.
    clauses = _CLAUSE_END.split(sentence)
    demanded = " ".join(part for part in clauses if demands and not _PREFERENCE.search(part))
    preferred = extracted.preferred_qualifications.lower()
    if any(stem in preferred and stem not in required.lower() for stem in _stems(demanded)):
        return False
    welcomed = _stems(" ".join(part for part in clauses if "우대" in part))
    if welcomed and all(stem in required.lower() and stem not in preferred for stem in welcomed):
        return False
    return not Source(required).lacks(" ".join(technologies(demanded)))


def _stems(text: str) -> list[str]:
    """The start of each word that carries meaning, but for technologies, which have several spellings."""
    words = (word for word in _WORD.findall(text) if not _COMMON.match(word) and not technologies(word))
    return [word.lower() if word.isascii() else _PARTICLE.sub("", word)[:2] for word in words]
