"""Hides personal details from the model: registration numbers, passports, phones, accounts, cards and e-mail.

ko-pii recognises well-formed identifiers. The shapes here add what it passes over and people still type: a number
with a typing error or a starred tail, an account without its bank's name, a detail wrapped across two lines.
"""

import re
from collections.abc import Iterator

from jobdri_tasks.text.clean import clean

PLACEHOLDERS = {
    "RRN": "(주민번호 가림)",
    "FRN": "(외국인번호 가림)",
    "PASSPORT": "(여권번호 가림)",
    "PHONE": "(전화번호 가림)",
    "ACCOUNT": "(계좌번호 가림)",
    "CARD": "(카드번호 가림)",
    "EMAIL": "(이메일 가림)",
}
_KIND = r"(?:(?:주민|외국인|여권|전화|휴대 ?폰|휴대 ?전화|계좌|카드) ?(?:등록)? ?(?:번호)?"
_KIND += r"|연락처|이?메일(?: ?주소)?|e-?mail)"
_OPEN, _CLOSE = r"[(\[<{（【〈] ?", r" ?[)\]>}）】〉]"
_HIDDEN = "가려짐|숨김|비공개|마스킹|생략|삭제"
_HIDDEN_WORD = re.compile(f"가림|{_HIDDEN}")  # far quicker to look for than a whole placeholder
_PLACEHOLDER = re.compile(
    rf"{_KIND}[ _:-]{{0,2}}[(\[]?가림(?! ?(?:처리|기능|막))"
    rf"|{_OPEN}(?:{_KIND}[ _:-]{{0,2}}(?:{_HIDDEN})|가림){_CLOSE}",
    re.IGNORECASE,
)

# Folding keeps every character's place, so a span found in the folded text is a span of the text.
_FOLD = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
    | {0x1D7CE + n: ord("0") + n % 10 for n in range(50)}
    | dict.fromkeys(map(ord, "‐‑‒–—―−﹣ㅡー"), ord("-"))
    | dict.fromkeys(map(ord, "·ㆍ•"), ord("."))
)
_DIGITS = "0-9０-９\U0001d7ce-\U0001d7ff"
# Seven digits close together: the least that any numbered detail shows.
_MANY_DIGITS = re.compile(rf"[{_DIGITS}](?:[^{_DIGITS}*가-힣,%]{{0,5}}+[*{_DIGITS}]){{6}}")
_OTHER_SIGN = re.compile(r"@|＠|골뱅이|\(at\)|\[at\]|공일공|010,")
_SIGN = re.compile(f"{_MANY_DIGITS.pattern}|{_OTHER_SIGN.pattern}")
_REACH_CHARS = 80  # of a detail, and of the words that explain it, from its sign

_GAP = r"[-./_~ \n]{0,5}"
_BIRTH = r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_SPOKEN = r"[공영일이삼사오육륙칠팔구\d]"
_SHAPES = re.compile(
    rf"""(?<![0-9])(?:
      (?P<FRN>{_BIRTH}{_GAP}[5-8](?:\d{{6}}|[*xX●○#]{{4,6}}))
    | (?P<RRN>{_BIRTH}{_GAP}\d(?:\d{{6}}|[*xX●○#]{{4,6}})|(?:\d{{6}}|\d\d\.\d\d\.\d\d)[ ]?-[ \n]?\d{{7}})
    | (?P<CARD>\d{{4}}(?:{_GAP}[\d*]{{4}}){{2,6}}{_GAP}\d{{4}}|3\d{{3}}{_GAP}\d{{6}}{_GAP}\d{{4,5}})
    | (?P<PHONE>(?:\(?\+[ ]?82\)?{_GAP}\(?0?\)?[ ]?|\(?0)(?:1[016789]|2|[3-6][1-5]|50\d?|[78]0)\)?{_GAP}
        \d{{3,4}}{_GAP}\d{{4}}
      | 010,[ ]?\d{{4}},[ ]?\d{{4}} | 0[ ]1[ ]0(?:{_GAP}\d){{8}} | 공일공(?:{_GAP}{_SPOKEN}){{8}}
      | \+[1-9]\d{{0,2}}[-. ]\(?\d{{1,4}}\)?(?:[-. ]\d{{2,4}}){{1,3}}[-. ]\d{{3,4}})
    | (?P<PASSPORT>(?<![A-Za-z])(?i:[MSGODRT]\d{{8}}|[MSROD][ -]?\d{{3}}[A-Z]\d{{4}}|[MS][ -]\d{{8}})(?![A-Za-z]))
    )(?![0-9])""",
    re.VERBOSE,
)
_ACCOUNT = re.compile(
    r"(?<![0-9A-Za-z=/#])(?<!\d[.,])"
    r"(?:\d{2,6}(?: ?-[ \n]?\d{2,8}){1,4}(?:-\d)?"
    r"|\d{3,6}(?:\.\d{2,7}){2,3}|\d{3,6}(?: \d{2,7}){2,3}|\d{10,16})(?![0-9])"
)
_NAMED_ACCOUNT = re.compile(r"(?:계좌|통장|은행|뱅크)[^\d]{0,12}(\d(?:[-. ]{0,3}\d){9,15})(?!\d)")
_ACCOUNT_DIGITS = range(10, 17)
_EMAIL = re.compile(
    r"(?<![A-Za-z0-9._%+-])[.+-]*+(?P<address>"
    r"(?:[A-Za-z0-9._]*+[가-힣]{1,12}+(?:(?<![다요는])[가-힣A-Za-z0-9._-]{1,30}+)?(?=@)"
    r"|[A-Za-z0-9_][A-Za-z0-9._%+-]*+)"
    r"[ \n]?(?:@|골뱅이|\(at\)|\[at\])[ \n]?"
    r"(?:(?:[A-Za-z0-9-]{1,63}+(?:\.| ?[(\[]dot[)\]] ?)){1,5}(?:xn--[a-z0-9]{1,59}|[A-Za-z]{2,24}+)(?!\.한국)"
    r"|(?:[가-힣A-Za-z0-9-]{1,63}+\.){1,4}(?:한국|닷컴|닷넷|(?i:com|net|org|kr|io))"
    r"|[A-Za-z0-9-]{1,63}+(?:\.\n|\n[a-z0-9-]{0,63}+\.)(?:com|net|org|edu|io|(?:[a-z]{2}\.)?kr)"
    r"|(?i:naver|gmail|daum|hanmail|kakao|nate|outlook|icloud)(?: ?[.,] ?(?:com|net))?|네이버|지메일))"
)
_WRAPPED = re.compile(r"(?<![0-9])\d[\d-]{0,18}\n[\d-]{0,18}\d(?![0-9])")
_PHONE_WORD = re.compile(r"전화|문의|연락|번호|센터|tel|phone|☎", re.IGNORECASE)
_SWITCHBOARD_DIGITS = 8

# Numbers that mean something else. A match that has no digit outside of these is left alone.
_YEAR, _MONTH, _DAY = r"(?:19[5-9]|20[0-4])\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_HARMLESS = re.compile(
    rf"""(?<![0-9])(?:
      [1-4]0-{_YEAR}-\d{{7}} | 97[89]-\d\d-\d{{2,6}}-\d{{1,5}}-\d            # a patent, an ISBN
    | {_YEAR}[-./][ ]?(?:1[0-2]|0?[1-9])(?:[-./][ ]?\d\d?)? | {_YEAR}(?:{_MONTH}(?:{_DAY}(?:[0-2]\d[0-5]\d)?)?)?
    | \d\d\.{_MONTH}(?:\.{_DAY})? | \d\d{_MONTH}{_DAY}(?=[ ]?[-~][ ]?\d{{6}}(?!\d)) | (?<=\d{{6}}[-~])\d\d{_MONTH}{_DAY}
    | \d\d?:\d\d(?::\d\d)?
    | (?:[1-9]\d{{0,4}}[ ]?[-~][ ]?)?[1-9]\d{{0,8}}+(?=[ ]?(?:만[ ]?)?원|[천억건명개회%]|만(?![가-힣]))
    | [1-9]\d*+(?=[ ]?원(?:[은을의에이입으]|(?![가-힣]))|달러|바이트)
    | [1-9]\d{{0,2}}0{{3,}}+ | [1-9]\d00
    )(?![0-9])""",
    re.VERBOSE,
)
_CONTEXT_CHARS = 20
_NUMBER_RUN = re.compile(r"\d(?:[-./() A-Z]{0,3}\d){7,40}")

Detail = tuple[int, int, str]  # start, end, label


def mask(text: str) -> str:
    """The cleaned text with a placeholder for each personal detail. Line breaks stay where they are."""
    text = clean(text)
    if not (_MANY_DIGITS.search(text) or _OTHER_SIGN.search(text)):
        return text
    parts, done = [], 0
    for start, end, label in sorted(_details(text), key=lambda found: (found[0], -found[1])):
        if start >= done:
            parts += [text[done:start], PLACEHOLDERS[label]]
        if end > done:
            parts += ["\n" + PLACEHOLDERS[label]] * text.count("\n", max(start, done), end)
            done = end
    return "".join([*parts, text[done:]])


def has_placeholder(text: str) -> bool:
    """Whether the text holds a placeholder, even one whose brackets, spacing or wording a model changed."""
    text = clean(text)
    return bool(_HIDDEN_WORD.search(text) and _PLACEHOLDER.search(text))


def _details(text: str) -> Iterator[Detail]:
    """Searches only the stretches around a sign, so that one date in a long letter costs little."""
    stretches: list[list[int]] = []
    for sign in _SIGN.finditer(text):
        if not stretches or sign.start() - _REACH_CHARS > stretches[-1][1]:
            stretches.append([max(0, sign.start() - _REACH_CHARS), 0])
        stretches[-1][1] = sign.end() + _REACH_CHARS
    for first, last in stretches:
        for start, end, label in _search(text[first:last].translate(_FOLD)):
            yield first + start, first + end, label


def _search(text: str) -> Iterator[Detail]:
    """Matches may overlap. Of two with one span, the first has the better label."""
    for match in _EMAIL.finditer(text):
        yield *match.span("address"), "EMAIL"
    harmless = bytearray(len(text))
    for match in _HARMLESS.finditer(text):
        harmless[match.start() : match.end()] = b"\1" * len(match.group())
    for start, end, label in (*_shaped(text), *_recognised(text, harmless), *_accounts(text)):
        if any(text[at].isalnum() and not harmless[at] for at in range(start, end)):
            yield start, end, label


def _shaped(text: str) -> Iterator[Detail]:
    for match in _SHAPES.finditer(text):
        yield *match.span(), match.lastgroup or ""
    for match in _WRAPPED.finditer(text):
        if whole := _SHAPES.fullmatch(match.group().replace("\n", "")):
            yield *match.span(), whole.lastgroup or ""


def _accounts(text: str) -> Iterator[Detail]:
    for match in _NAMED_ACCOUNT.finditer(text):
        yield *match.span(1), "ACCOUNT"
    for match in _ACCOUNT.finditer(text):
        groups = re.findall(r"\d+", match.group())
        # Short groups are a series of scores or a version, such as 120 135 150 180.
        if sum(map(len, groups)) in _ACCOUNT_DIGITS and max(map(len, groups)) >= (4 if "-" in match.group() else 5):
            yield *match.span(), "ACCOUNT"


def _recognised(text: str, harmless: bytearray) -> Iterator[Detail]:
    """What ko-pii finds. It is slow to import and to run, so it sees only the words around an unexplained number."""
    for run in _NUMBER_RUN.finditer(text):
        if all(harmless[at] or not text[at].isdigit() for at in range(*run.span())):
            continue
        from ko_pii import detect_all

        offset = max(0, run.start() - _CONTEXT_CHARS)
        around = text[offset : run.end() + _CONTEXT_CHARS]
        for found in detect_all(around, include=PLACEHOLDERS.keys() - {"EMAIL"}, normalize=False):
            start, end = offset + found.start, offset + found.end
            # 1600-1800 is as likely a range as a company's switchboard.
            doubtful = found.label == "PHONE" and sum(map(str.isdigit, found.text)) == _SWITCHBOARD_DIGITS
            if start < run.end() and end > run.start() and (not doubtful or _PHONE_WORD.search(around)):
                yield start, end, found.label
