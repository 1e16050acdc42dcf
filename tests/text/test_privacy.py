import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.text.privacy import PLACEHOLDERS, has_placeholder, mask
from jobdri_tasks.text.prompting import numbered, shown
from jobdri_tasks.text.segments import segment

DETAILS = {
    "PHONE": [
        *["010-4821-7395", "01048217395", "010 4821 7395", "010.4821.7395", "010. 4821. 7395", "010 - 4821 - 7395"],
        *[
            "０１０－４８２１－７３９５",
            "010–4821–7395",
            "010/4821/7395",
            "010·4821·7395",
            "010,4821,7395",
            "010-2019-2020",
            "010-1000-2000",
        ],
        *["+82 10-4821-7395", "+821048217395", "+82 (0)10 4821 7395", "(+82) 010-4821-7395", "82-10-4821-7395"],
        *["(02) 482-7395", "031)482-7395", "0507-4821-7395", "+1 415-555-0132", "010-4821\u200b-7395"],
        *["010\xa04821\xa07395", "공일공-사팔이일-칠삼구오", "010  -  4821  -  7395", "0 1 0 4 8 2 1 7 3 9 5"],
    ],
    "RRN": [
        "990101-2345678",
        "9901012345678",
        "990101 2345678",
        "990101 - 2345678",
        "990101-2******",
        "99.01.01-2345678",
        "991301-2345678",
    ],
    "FRN": ["990101-5345678", "９９０１０１－６３４５６７８"],
    "PASSPORT": ["M48217395", "M482A7395", "m48217395", "M 48217395", "M20240101"],
    "CARD": [
        "4111 1111 1111 1111",
        "1234-5678-9012-3456",
        "5432109876543210",
        "3782-822463-10005",
        "5432-****-****-3210",
    ],
    "ACCOUNT": [
        "110-482-739501",
        "3333-01-4821739",
        "482102-04-739501",
        "110 482 739501",
        "110482739501",
        "302-4821-7395-11",
    ],
    "EMAIL": [
        *[
            "minseo.kim+job@example.co.kr",
            "MINSEO_99@EXAMPLE.COM",
            "minseo @ example.com",
            "ｍｉｎ＠ｅｘａｍｐｌｅ．ｃｏｍ",
        ],
        *[
            "minseo(at)example.com",
            "minseo 골뱅이 naver.com",
            "kim민서@naver.com",
            "minseo@naver",
            "남궁민서@naver.com",
            "민서99@naver.com",
            "채용담당자@누리.한국",
            "minseo@한글도메인.co.kr",
            "minseo@mail.회사.kr",
            "minseo@nuri.한국",
            "01048217395@example.com",
        ],
    ],
}
ALL = [(label, detail) for label, details in DETAILS.items() for detail in details]


@pytest.mark.parametrize(("label", "detail"), ALL)
@pytest.mark.parametrize("sentence", ["{}", "제 것은 {}입니다.", "참고:{}로 주세요", "2024년부터 {} 하나만 씁니다"])
def test_a_detail_is_masked_however_it_is_typed(label, detail, sentence):
    assert mask(sentence.format(detail)) == sentence.format(PLACEHOLDERS[label])


@pytest.mark.parametrize(
    "text",
    [
        "연봉 1588-2000만원, 매출 30,000,000원, 예산 12345678901원, 거래액 10000000000",
        "2019-2023, 2019 2020 2021 2022, 2019-2020-2021-2022, 1592-1598",
        "2024.01.02-2024.12.31, 2024-01-02 - 2024-12-31, 20240102-20241231, 240102-241231, 2023.02 2024 2025",
        "2027-01-20 18:00:00, 2027. 1. 20. 18:00, 09:00-18:00, 202701201800",
        "Python 3.11.4, Chrome 120.0.6099.109, Windows 10.0.19045.3803, 192.168.100.101, 3.141592653589",
        "토익 850 900 950 990, 초당 1500-1800, 우리 2021 2022 2023 실적, 10000 20000 30000",
        "특허 10-2020-0012345, ISBN 978-89-6848-147-5, CVE-2021-44228, ISO 9001:2015",
        "계정은 @cafe.morak 입니다. 발표@코엑스.이후",
        "react@18.2.0과 @Transactional, https://jobs.example.com/view/48217395012",
    ],
)
def test_other_numbers_are_left_alone(text):
    assert mask(text) == text


def test_words_nearby_settle_a_doubtful_number():
    assert mask("문의 전화 1588-4821") == f"문의 전화 {PLACEHOLDERS['PHONE']}"
    assert mask("국민은행 4821 7395 0123") == f"국민은행 {PLACEHOLDERS['ACCOUNT']}"
    assert mask("계좌번호는 4821 7395 0123 입니다") == f"계좌번호는 {PLACEHOLDERS['ACCOUNT']} 입니다"


def test_a_line_before_or_after_an_address_keeps_its_words():
    email = PLACEHOLDERS["EMAIL"]
    assert mask("Thanks.\nmin@example.com.\nNext") == f"Thanks.\n{email}.\nNext"


@pytest.mark.parametrize(
    "wrapped",
    [
        "010-4821-\n7395",
        "010-48\r\n21-7395",
        "990101-\n2345678",
        "010-4821\0-7395",
        "minseo@\nexample.com",
        "110-482-\n739501",
    ],
)
def test_a_detail_broken_across_lines_is_masked_on_both(wrapped):
    lines = numbered(segment(f"제 것은 {wrapped} 입니다.")).split("\n")
    assert [has_placeholder(line) for line in lines] == [True, True]
    assert not re.search("[0-9a-z]", "".join(line[3:] for line in lines))


AROUND = st.lists(
    st.sampled_from(["했습니다. ", "- ", " - 업무", "\n", "1) ", "2) ", '"', "[연락]", "저는 ", "2024년 "]), max_size=5
)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(AROUND, st.sampled_from(ALL), AROUND)
def test_a_detail_stays_in_one_segment_and_is_masked_there(before, labelled, after):
    label, detail = labelled
    text = f"{''.join(before)}참고 {detail} 끝 {''.join(after)}"
    [holder] = [found.text for found in segment(text) if detail in found.text]
    assert PLACEHOLDERS[label] in shown(holder)
    assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    "text",
    [*PLACEHOLDERS.values(), "[전화번호 가림]", "전화 번호 가림으로", "<이메일_가림>", "(주민등록번호 숨김)", "(가림)"],
)
def test_a_respelled_placeholder_is_recognised(text):
    assert has_placeholder(f"연락은 {text} 주세요")


@pytest.mark.parametrize(
    "text",
    ["전화번호 마스킹 기능을 만들었습니다", "낯가림이 심했습니다", "접수(이메일)", "카드번호 가림 처리를 했습니다"],
)
def test_talk_about_masking_is_no_placeholder(text):
    assert not has_placeholder(text)


def test_ordinary_text_does_not_load_the_detector():
    script = "import sys; from jobdri_tasks.text.privacy import mask; mask('2024.01.02에 3.5초를 줄였습니다')"
    loaded = subprocess.check_output([sys.executable, "-c", f"{script}; print('ko_pii' in sys.modules)"], text=True)
    assert loaded == "False\n"


@pytest.mark.parametrize("after", ["명의로", " 원하시면", "만 적었습니다", "원본", "건은"])
def test_a_word_that_starts_like_a_unit_hides_no_detail(after):
    assert mask(f"9901012345678{after}") == PLACEHOLDERS["RRN"] + after
