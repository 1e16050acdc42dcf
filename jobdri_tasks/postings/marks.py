"""How postings mark their parts: headings, bullets and labels."""

import re
from collections.abc import Iterator
from functools import lru_cache

from jobdri_tasks.postings.fields import SECTIONS

PARAGRAPH_CHARS = 200

_NAMES = {
    "task": r"(?:주요|담당할?|수행) ?(?:업무|직무)(?: ?내용)?|(?:업무|직무) ?내용|역할 및 책임"
    r"|(?:key |main |job )?responsibilities|what you(?:['’]ll| will) do",
    "preferred_qualifications": r"우대 ?(?:사항|조건|요건|자격|역량|(?=[:\]]))"
    r"|preferred(?: qualifications| skills)?|nice[ -]to[ -]haves?",
    "requirements": r"(?:(?:필수|지원|응시) ?)?자격 ?(?:요건|조건|사항)|(?:필수|지원|응시) ?(?:요건|조건|자격)"
    r"|필수 ?(?:사항|(?=[:\]]))|(?:minimum |basic |required )?(?:requirements|qualifications)",
    "other": r"복리 ?후생|복지(?: 및 혜택| ?혜택| ?제도|와 전형)?|혜택 및 복지|고용 ?형태|합류 ?여정"
    r"|근무 ?(?:조건|환경|형태|시간|장소|지역?)|급여(?: ?조건)?|연봉|(?:전형|채용) ?(?:절차|방법|과정|일정)"
    r"|(?:접수|지원|모집) ?(?:기간|방법|마감|인원|부문|분야|직무)(?: 및 방법)?|마감(?:일| ?기한)?|제출 ?서류"
    r"|(?:회사|기업|기관) ?(?:소개|명)|(?:기타|유의|참고) ?사항|문의(?:처| ?사항)?|benefits|how to apply",
}
# Items use these words too, so they count only in brackets or at the start of a line, and never in a list.
_ORDINARY = {
    "task": r"(?:상세 ?|하실 ?)?업무(?: ?(?:소개|상세|설명))?|직무 ?(?:소개|상세|설명)|근무 ?내용|(?:주요 ?)?역할"
    r"|하(?:는|실|게 ?될) ?일|이런 (?:일|업무)[을를][가-힣 ]{1,14}?[요다]|(?:합류하면 )?함께 ?할 업무[가-힣]{0,3}"
    r"|(?:key |main |job )?duties",
    "preferred_qualifications": r"우대|이런 (?:분|경험)[가-힣 ]{0,10}면[가-힣 ]{1,12}?[요다대]|bonus points",
    "requirements": r"(?:필수|필요|요구) ?(?:역량|사항)|자격|필수|이런 분[을과이][가-힣 ]{1,14}?[요다]|must[- ]haves?"
    r"|who you are|what we(?:['’]re| are) looking for",
    "other": r"(?:팀|조직) ?소개|기타|회사|직무|포지션|혜택|perks|about (?:us|the team|the company)|hiring process"
    r"|compensation|salary|location|deadline",
}
_ANY_NAME = "|".join([*_NAMES.values(), *_ORDINARY.values()])
_HEADING = re.compile(
    # Pasting can remove line breaks altogether, so a heading before a bullet may touch the word ahead of it.
    r"(?:(?<![^\s.!?\])])|(?=(?:주요 ?업무|담당 ?업무|자격 ?요건|지원 ?자격|우대 ?사항|복리 ?후생)[-•·ㆍ]))"
    r"(?:(?:[■□●○◆◇▶▷※#①-⑳]{1,3}|(?:\d\d?|[가나다라마바])[.)]) ?)?(?P<open>(?:\*\*)?[\[【<(]|\*\*)? ?"
    rf"(?P<name>{_ANY_NAME})(?![가-힣A-Za-z])(?: ?\((?:필수|공통|선택|우대|[a-z ]{{12,30}})\))?"
    r"(?(open) ?(?:[\]】>)](?:\*\*)?|:?\*\*)(?![가-힣]))(?P<colon> ?[:：])?",
    re.IGNORECASE,
)
BULLET = re.compile(
    r"(?:[-–*·∙ㆍ•●○◦■□▪▫◆◇◎◈▶▷►▸➢➤→√✔✓✅☑\U0001f300-\U0001faff]\ufe0f?(?![*●○□■]|\d+ ?(?:℃|도 ))"
    r"|[①-⑳]|[ㅇo](?= )|\(?[가나다라마바사아][.)](?= )|\(?\d\d?[.)](?= \D|[가-힣]| \d+[^\d.])) *"
)
LIST_BULLET = re.compile(r"[-–*·∙ㆍ•](?!\*)")  # the others decorate headings as often as items
WORD = re.compile(r"[^\W_ㅇㆍ]")
TAGS = re.compile(
    r"[#* ]{0,9}(?:[\[【［〈][^\]】］〉\n]{1,80}[\]】］〉][* ]*){1,5}"
)  # as before the title in [회사] 제목
_NOTE = re.compile(r"\([^()]*\)\W*")
_LABEL = r"(?im)^\W{{0,5}}(?:{})\W{{0,3}}[:：][* ]*([^\n|]{{2,40}})$"
COMPANY = re.compile(_LABEL.format("(?:회사|기업|기관|업체) ?명|회사|company"))
ROLE = re.compile(_LABEL.format("(?:모집 ?|채용 ?)?(?:직무명?|분야|부문|포지션|직종)|position|role"))


def unbulleted(line: str) -> str:
    line = line.strip()
    bullet = BULLET.match(line)
    return line[bullet.end() :] if bullet else line


def headings(text: str) -> Iterator[tuple[str, int, int]]:
    """Each heading's kind and span. A bare name counts only alone on its line, or in a line that has several."""
    for line in re.finditer(r"\S.*", text):
        is_item = len(line.group()) < PARAGRAPH_CHARS and bool(BULLET.match(line.group()))
        found = [(kind, match) for match in _HEADING.finditer(line.group()) if (kind := _kind(match, is_item))]
        first = {kind: match for kind, match in reversed(found) if kind in SECTIONS}
        marked = {kind for kind, match in found if _is_marked(match)}
        last_section = max((match.start() for match in first.values()), default=0)
        is_paragraph = len(first) > 1 and not is_item
        for kind, match in found:
            if kind in SECTIONS:
                bare = is_paragraph and kind not in marked and match is first[kind] and not match["name"].islower()
            else:
                bare = is_paragraph and match.start() > last_section
            if bare or _is_marked(match):
                start = match.end() - len(match.group().lstrip())
                # A bullet before the name goes with it.
                start *= bool(WORD.search(match.string, 0, start))
                yield kind, line.start() + start, line.start() + match.end()


def _kind(match: re.Match[str], is_item: bool) -> str:
    """The section that the name stands for here, "other", or "" where it is only a word."""
    if is_item and match.string.endswith(("의 ", "별 ", "및 "), 0, match.start()):  # - 공고의 자격 요건: 검토
        return ""
    name, follows = match["name"], match.string[match.end("name") :][:1]
    kind, ordinary = _looked_up(name, follows if follows in ":]" else "")
    apart = match["open"] or not WORD.search(match.string, 0, match.start())
    return kind if not ordinary or (apart and not LIST_BULLET.match(match.string) and _is_marked(match)) else ""


@lru_cache(maxsize=256)
def _looked_up(name: str, follows: str) -> tuple[str, bool]:
    return next(
        (kind, table is _ORDINARY)
        for table in (_NAMES, _ORDINARY)
        for kind, names in table.items()
        if re.fullmatch(rf"(?:{names})[:\]]?", name + follows, re.IGNORECASE)
    )


def _is_marked(match: re.Match[str]) -> bool:
    before, after = match.string[max(0, match.start() - 40) : match.start()], match.string[match.end() :][:40].strip()
    opens_line = not WORD.search(before)
    if (match["open"] or "").endswith("(") and not opens_line:  # AWS 경험 (우대사항) is a note on one item
        return False
    listed = bool(BULLET.match(after)) and (opens_line or not re.fullmatch(_NAMES["other"], match["name"], re.I))
    alone = not WORD.search(after) or (_NOTE.fullmatch(after) and not LIST_BULLET.match(match.string))
    return bool(match["open"] or match["colon"] or listed or (opens_line and alone))
