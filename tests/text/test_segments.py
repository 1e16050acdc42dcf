import re
import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.text.clean import clean
from jobdri_tasks.text.segments import is_heading, segment

# A bar marks each cut. It is removed from the text, with any space after it kept.
CASES = [
    "응답을 3.5초에서 0.8초로 줄였습니다.| 비용도 12.5% 아꼈습니다.",
    "2023. 3. 1. 입사해 2024.02.28.까지 일했습니다.| 이후 이직했습니다.",
    "2021.03 - 2022.02 인턴, 2022.03 - 2023.02 계약직, 2023.03 - 현재 정규직입니다.",
    "Node.js와 ASP.NET, .NET 8을 썼습니다.| Vue.js도 압니다.",
    "주력은 Node.js.| 그다음은 Go입니다.",
    "Python 3.11.| 그것이 첫 언어입니다.",
    "주소는 https://a.co.kr/p?id=1&q=2 입니다.| 확인해 주세요.",
    '팀장님은 "좋습니다. 해 봅시다."라고 했습니다.| 저는 시작했습니다.',
    "“왜 안 될까? 무엇이 문제일까?” 고민했습니다.| 답을 찾았습니다.",
    "'끝까지 간다.' 라는 말을 믿습니다.",
    '"기본에 충실하자."| 제 좌우명입니다.',
    '그는 "안 닫힌 말을 했습니다.| 저는 들었습니다.',
    "'23년에 입사했습니다.| '24년에 승진했습니다.",
    "캐시를 넣었습니다(처음이었습니다. 어려웠습니다).| 빨라졌습니다.",
    "[도전하는 자세]|\n저는 도전합니다.",
    "[도전! 그리고 성장.]| 저는 도전합니다.",
    "[도전]|저는 도전합니다.",
    "끝냈습니다.| [협업]| 함께 일했습니다.",
    "[Spring]을 배웠습니다.",
    "- 서버 개발|\n- 배포 자동화|\n\n• 장애 대응",
    "1. 서버를 만들었습니다.|\n2. 배포했습니다.|\n가. 점검했습니다.",
    "업무| • API 개발| • DB 설계| ※ 야근 없음",
    "업무| - API 개발| - DB 설계| - 3년 이상 운영",
    "- API 개발| - DB 설계",
    "업무| 1) API 개발| 2) DB 설계| 3) 운영",
    "업무| 1. API 개발| 2. DB 설계| 3. 운영",
    "업무| ① API 개발| ② DB 설계",
    "저는 - 비록 늦었지만 - 해냈습니다.",
    "기획 · 개발 · 배포 · 운영을 맡았습니다.",
    "저는 ○○기업에서 설계•개발을 맡았습니다.",
    "배웠습니다.|그리고 썼습니다.|3개월이 걸렸습니다.|Java였습니다.",
    "배웠습니다| 그리고 썼습니다| 결과는 좋았어요| 감사합니다",
    "배웠습니다|그리고 썼습니다",
    "늘었다 줄었다 하는 트래픽을 봤습니다.",
    '천 명이 썼다.|"대단하다"는 평을 들었다.',
    "업무|• API 개발|• DB 설계",
    "실패했다| 다시 시작했다",
    "부족합니다만 실패했다 하더라도 왔다 갔다 하지 않고 바다 보다 넓게 봅니다.",
    "감사합니다 라는 말을 들었습니다.",
    "감사합니다 하고 인사했습니다.",
    "할 수 있을까? 하는 의문이 들었습니다.",
    "가능할까요?| 가능합니다!| 정말입니다。|끝입니다.",
    "그런데... 서버가 멈췄습니다...| 다시 켰습니다.",
    "해냈습니다.| 하고 싶은 일이 생겼습니다.",
    "해냈습니다.| 3. 다음 과제입니다.",
    "I joined Acme Inc. in 2020.| Dr. Kim led us, e.g. on U.S. sales.| It's done, isn't it?| Yes.",
    "We shipped it.|Then we rested.",
    "해냈습니다!🎉| 기뻤습니다😊| 또 하겠습니다. 👨\u200d👩\u200d👧",
    "전화는 010. 1234. 5678 또는 010 - 1234 - 5678, 02) 123 - 4567 입니다.| 메일은 min.Seo@a.co.kr입니다.",
]


def pieces(text):
    return [found.text for found in segment(text)]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "typed",
    [
        str,
        lambda text: unicodedata.normalize("NFD", text),
        lambda text: text.replace(" ", "\xa0").replace("\n", "\r\n"),
    ],
    ids=["plain", "decomposed", "no-break spaces and CRLF"],
)
def test_text_is_cut_where_a_reader_would_cut_it(case, typed):
    assert pieces(typed(case.replace("|", ""))) == [typed(piece).strip() for piece in case.split("|")]


def test_unstorable_characters_are_in_no_segment():
    assert pieces("\ufeff첫째\0둘째\ud800셋째\u2028넷째\u200b") == ["첫째", "둘째", "셋째", "넷째"]


@pytest.mark.parametrize(
    "line", ["[소제목]", " 【끝까지 간다】 ", "<협업>", "## [성장]", "**[성장]**", "1. [지원 동기]"]
)
def test_a_bracketed_line_is_a_heading(line):
    assert is_heading(line)
    assert [is_heading(piece) for piece in pieces(f"{line}\n본문입니다.")] == [True, False]


@pytest.mark.parametrize("line", ["", "[]", "[소제목] 본문입니다.", "[가]와 [나]", "소제목"])
def test_other_lines_are_no_heading(line):
    assert not is_heading(line)


FRAGMENTS = [
    *"다요.?!\"'“”()[]-•*1 \n\r\0\ud800\u200b\xa0\u1100\u1161\u11a8😊A",
    "했습니다",
    "2) ",
    "1. ",
    " - ",
    "Node.js",
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=40).map("".join)


@settings(derandomize=True, deadline=None, max_examples=600)
@given(TEXTS)
def test_segments_are_exact_trimmed_ordered_and_lose_nothing(text):
    found = segment(text)
    for each in found:
        assert text[each.start : each.end] == each.text == each.text.strip() != ""
        assert len(each.text.splitlines()) == 1
        assert not re.search("[\0\ud800-\udfff]", each.text)
    assert all(left.end <= right.start for left, right in pairwise(found))
    edges = [0, *(edge for each in found for edge in (each.start, each.end)), len(text)]
    assert not any(clean(text[start:end]).strip() for start, end in zip(edges[::2], edges[1::2], strict=True))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(TEXTS)
def test_clean_text_is_composed_storable_and_stays_as_it_is(text):
    cleaned = clean(text)
    assert clean(cleaned) == cleaned == unicodedata.normalize("NFC", cleaned)
    assert all(
        letter in " \n" or unicodedata.category(letter) not in ("Cc", "Cs", "Zs", "Zl", "Zp") for letter in cleaned
    )


def test_cleaning_keeps_the_words():
    assert clean("\ufeff\u1112\u200b\u1161\u11ab글\xa0문서\r\n둘째\0\t줄 😊") == "한글 문서\n둘째 줄 😊"


def test_a_pile_of_accents_is_dropped():
    assert clean("cafe\u0301 가" + "\u0301\u0316" * 500) == "café 가"


def test_verbs_that_alternate_stay_in_one_sentence():
    text = "성공했다 실패했다 반복하며 배웠습니다."
    assert [part.text for part in segment(text)] == [text]
