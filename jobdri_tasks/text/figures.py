"""Reads the numbers, amounts, durations, dates and times of a text into values that do not depend on spelling."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

Value = tuple[Decimal | str, str]  # an amount and its unit; a bare number has the unit ""


class Figure(NamedTuple):
    spelled: str
    value: Value
    implies: tuple[Value, ...] = ()  # 2024년 3월 also states 2024년
    certain: bool = True  # `한 번` may be a count or a turn of phrase: it supports a claim, and makes none
    bound: str = ""  # over, under or peak: 30% 이상 says more than 30%


def _table(rows: str) -> dict[str, str]:
    """Maps each word of a row to the row's first word."""
    return {word: row.split()[0] for row in re.split(r"[|\n]", rows) for word in row.split()}


_UNITS = _table("""
    명 인 사람 people person persons member members user users | 회 번 차례 times | 차 번째
    개 가지 건 곳 군데 종 개소 개사 팀 부서 매장 회사 기업 기관 고객사 프로젝트
    % 퍼센트 프로 percent | %p 퍼센트포인트 %포인트 | 배 x | 원 krw won | 달러 불 usd dollar dollars | 엔 | 유로 | 위안
    년 해 개년 year years | 개월 달 month months | 주 주일 week weeks | 일 day days | 시간 h hour hours
    분 min minute minutes | 초 s sec second seconds | ms 밀리초 | 세 살 | 위 등 순위 | 점 point points | 학기
    분기 | 대 | 권 | 편 | 장 | 급 | 기 | 단계 | 층 | 줄 | 평 | 톤 | 개국 | 페이지 쪽
    kg 킬로그램 | g 그램 | km 킬로미터 | m 미터 | l 리터 | ml | 도 °c
    학년 | 학점 | 할 | 박스 | 병상 | 교대 | 자릿수
    kb | mb 메가바이트 | gb 기가 기가바이트 | tb 테라 테라바이트 | tps | rps | qps | mm | cm | nm
""")
# 1년 is 12개월, and 0.5초 is 500ms.
_DURATIONS = {"년": (12, "개월"), "개월": (1, "개월"), "주": (7, "일"), "일": (1, "일")} | {
    unit: (ms, "ms") for unit, ms in [("시간", 3_600_000), ("분", 60_000), ("초", 1000), ("ms", 1)]
}
_TIME_UNITS = ("개월", "일", "ms")
_CURRENCY_SIGNS = {"$": "달러", "₩": "원", "€": "유로"}
_SINO = {digit: value for value, digit in enumerate("일이삼사오육칠팔구", 1)}
_POWERS = {"십": 10, "백": 100, "천": 1000, "만": 10**4, "억": 10**8, "조": 10**12}
_LATIN_POWERS = {"k": 1000, "m": 10**6, "thousand": 1000, "million": 10**6, "billion": 10**9}
_ONES = _table("1 한 | 2 두 둘 | 3 세 셋 석 | 4 네 넷 넉 | 5 다섯 | 6 여섯 | 7 일곱 | 8 여덟 | 9 아홉")
_TENS = _table("10 열 | 20 스물 스무 | 30 서른 | 40 마흔 | 50 쉰 | 60 예순 | 70 일흔 | 80 여든 | 90 아흔")
_ENGLISH = _table(
    """
    1 one | 2 two | 3 three | 4 four | 5 five | 6 six | 7 seven | 8 eight | 9 nine | 10 ten | 11 eleven | 12 twelve
    15 fifteen | 20 twenty | 30 thirty | 40 forty | 50 fifty | 60 sixty | 70 seventy | 80 eighty | 90 ninety
""".strip()
)
_WORDS: dict[str, Value] = {
    word.replace("_", " "): (Decimal(amount), unit)
    for words, amount, unit in [
        ("하루", 1, "일"), ("이틀", 2, "일"), ("사흘", 3, "일"), ("나흘", 4, "일"), ("닷새", 5, "일"),
        ("엿새", 6, "일"), ("열흘", 10, "일"), ("보름", 15, "일"), ("반년 반_년", 6, "개월"),
        ("절반 반값 반으로 halved in_half", 50, "%"), ("반_시간", 1_800_000, "ms"), ("다섯이서", 5, "명"),
        ("둘이서", 2, "명"), ("셋이서", 3, "명"), ("넷이서", 4, "명"), ("갑절 곱절 twice doubled", 2, "배"),
    ]
    for word in words.split()
}  # fmt: skip
_WORDS |= {word: (word, "") for word in _table("수년 수개월 억대 반나절 dozens hundreds thousands")}
FIGURE_WORDS = {*_UNITS, *_LATIN_POWERS, *_ENGLISH, *_WORDS}
# Words that only look like a numeral and a unit: 이해 is not 2년, nor 사명 4명. They neither make nor support a claim.
_HOMOGRAPH = re.compile(
    r"[한두세네석넉열쉰] ?[일원초인회세위등기차급불엔도할]|세대|십분|이만 .*"
    r"|[일이사오구](?!년|개월|주일|퍼센트|학기|학년|[십백천만억\s]).*|이 (?!년|개월|주일|퍼센트).*"
    r"|[만천][일점세장기차인대개평주도]|[백천만][분등회해위초달불번배도할]|백일.+|만기가"
)
# Numerals that are as often a turn of phrase, or a count of what the text has just listed.
_DOUBTFUL = re.compile(
    r"one .*|하루|한두 번|한 ?(?!달|개월|시간|주|학기|명|건|살|권)\S+|쉰.*|열 ?대"
    r"|[삼육칠팔][^년개주퍼학십백천만억\s].*"
    r"|두 ?(?:가지|사람|번째|팀|부서|회사|기업|기관|프로젝트)"
    r"|[일사오구만] (?!년|개월|주일|퍼센트|학|[원명배건위천만억]).*"
)
# The same, where the words around tell: 협업을 한 시간이, 한 명 한 명, 두 번 다시, 만 원인.
_IDIOM = re.compile(
    r"(?<=[을를께] )한 ?(?:시간|주|학기)[이은을에의]|한 ?[명건주권](?:의|도|이라도| ?한 ?[명건주권])"
    r"|(?<=한 [명건주권] )한|두 번 다시|[만천백] ?원인|두 개인|절반의 성공|보름달|이 년도|반으로(?! ?(?:줄|낮|단축|감))"
)
# After a duration, these settle any doubt: 하루 만에, 이 주 동안.
_SPAN = re.compile(r" ?(?:동안|만에|넘게)|[간씩째]")
_BOUND_AFTER = re.compile(
    r"[을를이가에도]? ?(?:(?P<over>이상|초과|넘[게는어었겼기]|웃[도돌]|\+|↑|or more)"
    r"|(?P<under>이하|미만|↓)|(?P<peak>가까[이운]))"
)
_BOUND_BEFORE = re.compile(r"(?:(?P<over>최소한?|적어도|over|more than|at least)|(?P<peak>최대|up to|nearly)) ?$")


def _any(words: Iterable[str]) -> str:
    return "|".join(sorted((word for word in words if not word.isdigit()), key=len, reverse=True))


# What may follow a noun directly. Without this test, 두 배포 would be 두 배.
NOUN_END = (
    r"(?=[^가-힣]|$|[이가은는을를의에과와도만씩간째으로뿐나여쯤부까입였인라치당내]"
    r"|동안|정도|보다|한테|밖에|마다|조차|짜리|처럼|께|넘|미만)"
)
_HANGUL_UNIT = _any(unit for unit in _UNITS if not unit.isascii() or "%" in unit)
_LATIN_UNIT = rf"(?:{_any(unit for unit in _UNITS if unit.isascii() and unit.isalpha())})(?![a-z])"
_DIGITS = r"(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,30})(?:\.\d{1,30})?"
_POWER = r"(?:[십백천][만억조]?|[만억]|조(?=\s?원|\s?달러|\s\d))"
_MONTH, _DAY = r"(?:1[0-2]|0?[1-9])", r"(?:3[01]|[12]\d|0?[1-9])"
_FIGURE = re.compile(
    rf"""(?P<whole>[1-9]\d?|[이삼사오십])\s?분의\s?(?P<part>[1-9]|[일이삼사]){NOUN_END}
    | (?=[\d$₩€])(?:
        (?P<date>(?:(?:19|20)\d\d|\d\d(?=\.\d\d\.\d\d(?!\d)|\s?년\s?{_MONTH}\s?월)|(?<=['’])\d\d)
            (?:\s?년(?:\s?{_MONTH}\s?월(?:\s?{_DAY}\s?일)?)?|(?:[./-]|\.\s){_MONTH}(?:(?:[./-]|\.\s){_DAY})?(?![\d%]))
          | {_MONTH}(?:\s?월(?:\s?{_DAY}\s?일)?|/{_DAY}(?![\d/])))
      | (?P<clock>[0-2]?\d(?::[0-5]\d(?::[0-5]\d)?(?!\d)|\s?시(?![간즌리스])(?:\s?[0-5]?\d\s?분|\s?반{NOUN_END})?))
      | (?P<version>\d{{1,9}}(?:\.\d{{1,9}}){{2,5}})
      | (?P<sign>[$₩€]\s?)?(?P<digits>{_DIGITS}(?:여?\s?{_POWER}(?:\s?{_DIGITS}{_POWER}){{0,5}}(?:\d{{1,4}})?
            |(?:k|\s(?:thousand|million|billion))(?![a-z])|(?(sign)m(?![a-z])|(?!)))?)
        여?(?P<unit>{_HANGUL_UNIT}|[\s-]?{_LATIN_UNIT}|\s(?:{_HANGUL_UNIT}){NOUN_END})?
    )
    | (?<![가-힣a-z])(?:
        (?P<word>{_any(_WORDS).replace(" ", "[ ]")})
      | (?:(?P<vague>(?:수|몇\s?)[십백천만억]{{1,2}}|한두|두세|서너|네댓|대여섯)
          |(?P<native>(?:{_any(_TENS)})(?:\s?(?:{_any(_ONES)}))?|{_any(_ONES)})
          |(?P<sino>[일이삼사오육칠팔구십백천만](?:[일이삼사오육칠팔구십백천만억]|(?<=[천만억])\s(?=.[십백천])
            |\s(?=[천만억]{{1,2}}\s?원)){{0,15}}))
        여?\s?(?P<counter>{_HANGUL_UNIT}){NOUN_END}
      | (?P<crowd>수[십백천]?[만억]|수[십백천])(?=[\s의])
      | (?P<large>[일이삼사오육칠팔구](?:[십백천][만억]|억)){NOUN_END}
      | (?P<english>{_any(_ENGLISH)})[\s-](?P<noun>{_LATIN_UNIT})
    )""",
    re.VERBOSE,
)
# Finding where a figure may start costs a fraction of trying the whole pattern at every character.
_START = re.compile(
    r"[\d$₩€일이삼사오육칠팔구십백천만억한두둘세셋석네넷넉다여아열스서마쉰예수몇대하나닷엿보반절갑곱otfsendhi]"
    r"(?<![가-힣a-z][^\d$₩€])"
)
_PIECE = re.compile(r"[\d.]+|[a-z]+|[가-힣]")
_INTEGER = re.compile(r"\d+")
_RANGE = re.compile(r"\s?(?:[~∼–→-]|->|에서)\s?")
_HALF = re.compile(rf"\s?반{NOUN_END}")


def figures(text: str) -> list[Figure]:
    """The figures of a text that is already NFKC and lower case."""
    found: list[Figure] = []
    previous_end = 0
    for match in _matches(text):
        if not (figure := _in_context(_read(match), match)):
            continue
        amount, unit = figure.value
        if found and match.start() - previous_end <= 4 and isinstance(before := found[-1].value[0], Decimal):
            last, gap = found[-1], text[previous_end : match.start()]
            if not last.value[1] and match["digits"] and _RANGE.fullmatch(gap):
                found[-1] = _range_start(last, match)
            elif match["date"] and last.spelled.isdecimal() and _RANGE.fullmatch(gap):  # 3~6월
                found[-1] = _date(last.spelled + ("년" if before > 12 else "월"))._replace(spelled=last.spelled)
            elif (
                last.value[1] == unit
                and unit in _TIME_UNITS
                and isinstance(amount, Decimal)
                and gap in ("", " ")
                and before > amount
            ):
                found.pop()
                spelled, certain = last.spelled + gap + figure.spelled, last.certain or figure.certain
                figure = Figure(spelled, (before + amount, unit), (last.value,), certain, last.bound or figure.bound)
        found.append(figure)
        previous_end = match.end()
    return found


def _matches(text: str) -> Iterator[re.Match[str]]:
    end = 0
    for start in _START.finditer(text):
        if start.start() >= end and (match := _FIGURE.match(text, start.start())):
            end = match.end()
            yield match


def _in_context(figure: Figure, match: re.Match[str]) -> Figure | None:
    """The figure with its certainty and its bound, or None if it is an ordinary word."""
    text, start, spelled = match.string, match.start(), figure.spelled
    end = start + len(spelled)
    if match["counter"] or match["word"] or match["english"]:
        lasts = figure.value[1] in _TIME_UNITS and _SPAN.match(text, end) and spelled not in ("한 일", "이 일", "이해")
        if not lasts and match["counter"] and _HOMOGRAPH.fullmatch(spelled):
            return None
        if not lasts and (_DOUBTFUL.fullmatch(spelled) or _IDIOM.match(text, start)):
            return figure._replace(certain=False)
    bound = _BOUND_AFTER.match(text, end) or _BOUND_BEFORE.search(text, max(0, start - 10), start)
    if bound and figure.value[1] not in ("date", "time"):
        return figure._replace(bound=bound.lastgroup or "")
    return figure._replace(bound="over") if match["digits"] and "여" in spelled else figure


def _range_start(first: Figure, second: re.Match[str]) -> Figure:
    """In 3~5천만 원, the 3 takes the unit of the 5, and its powers too."""
    powers = second["digits"].lstrip("0123456789,.") if first.spelled[-1].isdigit() else ""
    plain = _measure(_amount(first.spelled), second["unit"] or "")
    scaled = _measure(_amount(first.spelled + powers), second["unit"] or "")
    return Figure(first.spelled, scaled, (plain,) if second["unit"] else first.implies)


def _read(match: re.Match[str]) -> Figure:
    spelled = match.group()
    if match["date"]:
        return _date(spelled)
    if match["clock"]:
        return _clock(spelled, match.string[max(0, match.start() - 4) : match.start()])
    if match["version"]:
        return Figure(spelled, (spelled, ""))
    if match["whole"]:
        return Figure(spelled, (100 * _amount(match["part"]) / _amount(match["whole"]), "%"))
    if vague := match["vague"] or match["crowd"]:
        vague = vague.replace("몇", "수").replace(" ", "")
        return Figure(spelled, (vague, _UNITS.get(match["counter"], "")), ((vague, ""),))
    if match["word"]:
        return Figure(spelled, _WORDS[spelled])
    unit = match["unit"] or match["counter"] or match["noun"] or _CURRENCY_SIGNS.get((match["sign"] or " ")[0], "")
    if match["digits"]:
        amount = _amount(match["digits"])
        # The 3 of S3 belongs to a name.
        before = match.string[match.start() - 1 : match.start()]
        if before.isascii() and before.isalpha() and not match["sign"] and unit.isascii() and unit != "%":
            return Figure(spelled, (amount, ""), certain=False)
    elif native := match["native"]:
        tens = next((word for word in _TENS if native.startswith(word)), "")
        amount = Decimal(_TENS.get(tens, 0)) + Decimal(_ONES.get(native[len(tens) :].strip(), 0))
        unit = "명" if unit == "분" else unit  # 두 분 are people, 이 분 minutes
    else:
        amount = Decimal(_ENGLISH[match["english"]]) if match["english"] else _amount(match["sino"] or match["large"])
    if unit.strip() in _DURATIONS and (half := _HALF.match(match.string, match.end())):
        amount, spelled = amount + Decimal("0.5"), spelled + half.group()
    value = _measure(amount, unit)
    implies: list[Value] = [(amount, "" if unit else "점")]  # a score is often written bare: 토익 900
    if not unit and amount >= 100:  # and so is a large count, or a year: 조회수 10만
        implies += [(amount, "명"), (amount, "개"), (amount, "회"), (amount, "원"), (f"{amount}--", "date")]
    if value[1] == "개월" and unit.strip() == "년" and 10 <= amount < 100:  # 24년 may be a year
        implies.append((f"20{amount}--", "date"))
    return Figure(spelled, value, tuple(implies))


def _measure(amount: Decimal, spelled_unit: str) -> Value:
    unit = _UNITS.get(spelled_unit.strip().lstrip("-"), "")
    factor, unit = _DURATIONS.get(unit, (1, unit))
    return amount * factor, unit


def _amount(spelled: str) -> Decimal:
    """The value of 30,000,000, 3천만 or 삼천만."""
    total = group = number = Decimal(0)
    for piece in _PIECE.findall(spelled.replace(",", "")):
        if piece in _LATIN_POWERS:
            number *= _LATIN_POWERS[piece]
        elif (power := _POWERS.get(piece, 0)) >= 10**4:
            total, group, number = total + (group + number or 1) * power, Decimal(0), Decimal(0)
        elif power:
            group, number = group + (number or 1) * power, Decimal(0)
        elif piece in _SINO or piece[0].isdigit():
            number = Decimal(_SINO.get(piece, piece))
    return total + group + number


def _date(spelled: str) -> Figure:
    parts = [int(part) for part in _INTEGER.findall(spelled)]
    has_year = "년" in spelled or parts[0] > 12 or len(parts) == 3
    year = str(parts.pop(0)).rjust(3, "0").rjust(4, "2") if has_year else ""
    month, day = (*map(str, parts), "", "")[:2]
    implies: list[Value] = [
        (f"{y}-{m}-{d}", "date") for y, m, d in [(year, month, ""), (year, "", ""), ("", month, day)]
    ]
    implies.append((f"-{month}-", "date"))
    if year:
        implies.append((Decimal(year), ""))
    elif "/" in spelled:  # 1/3 may be a fraction
        implies.append((100 * Decimal(month) / Decimal(day), "%"))
    return Figure(spelled, (f"{year}-{month}-{day}", "date"), tuple(implies))


def _clock(spelled: str, before: str) -> Figure:
    hour, minute = (*map(int, _INTEGER.findall(spelled)), 30 * spelled.endswith("반"))[:2]
    if hour < 12 and any(word in before for word in ("오후", "저녁", "밤", "pm")):
        hour += 12
    return Figure(spelled, (f"{hour}:{minute}", "time"))
