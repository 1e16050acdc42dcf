import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.text.facts import Source, technologies

SAME = [
    ("3천만 원", "30,000,000원"),
    ("삼천만 원", "3,000만원"),
    ("1억 2천만 원", "120,000,000원"),
    ("1.2억 원", "일억 이천만 원"),
    ("1만 2천 명", "12,000명"),
    ("2천5백만 원", "2,500만 원"),
    ("3~5천만 원", "3천만 원에서 5천만 원"),
    ("$3M", "300만 달러"),
    ("10k users", "1만 명"),
    ("세 명", "3명"),
    ("열두 명", "12명"),
    ("스물세 건", "23건"),
    ("셋이서", "3인"),
    ("두 분", "2명"),
    ("３０％", "30퍼센트"),
    ("오십 퍼센트", "50%"),
    ("절반", "50%"),
    ("두 배", "2배"),
    ("2024.03", "2024년 3월"),
    ("2024-03-05", "2024년 3월 5일"),
    ("2024. 3. 5.", "24.03.05"),
    ("24년 3월", "2024/03"),
    ("3/15", "3월 15일"),
    ("18:00", "오후 6시"),
    ("1년 6개월", "18개월"),
    ("1년 반", "18개월"),
    ("석 달", "3개월"),
    ("삼 년", "three years"),
    ("일주일", "7일"),
    ("이틀", "2일"),
    ("0.5초", "500ms"),
    ("1시간 30분", "90분"),
    ("3.50초", "3.5초"),
    ("3~5명", "3명에서 5명"),
    ("반 년", "6개월"),
    ("사흘", "3일"),
    ("삼분의 일", "3분의 1"),
    ("2분의 1", "50%"),
    ("일 억 원", "1억 원"),
    ("세 부서", "3개 부서"),
    ("다섯이서", "5명"),
    ("100여 명", "100명 이상"),
    ("30% 넘게", "최소 30%"),
    ("3~6월", "3월부터 6월"),
    ("2023~2024년", "2023년부터 2024년"),
    ("하루 만에", "1일 만에"),
    ("오 분 만에", "5분 만에"),
    ("한 해 동안", "1년간"),
    ("쿠버네티스", "Kubernetes"),
    ("k8s", "Kubernetes"),
    ("스프링부트", "Spring Boot"),
    ("NodeJS", "Node.js"),
    ("Ｒｅｄｉｓ", "레디스"),
]


def invented(text, source):
    return Source(source).lacks(text)


@pytest.mark.parametrize(("one", "other"), SAME)
def test_another_spelling_is_the_same_fact(one, other):
    assert invented(f"그때는 {one} 정도였습니다.", f"기록은 {other} 입니다.") == set()
    assert invented(f"그때는 {other} 정도였습니다.", f"기록은 {one} 입니다.") == set()


@pytest.mark.parametrize("fact", sorted({fact for pair in SAME for fact in pair}))
def test_a_fact_that_the_source_lacks_is_found(fact):
    assert invented(f"그때는 {fact} 정도였습니다.", "맡은 일을 끝까지 해냈습니다.")


@pytest.mark.parametrize(
    ("text", "source", "found"),
    [
        ("3년 동안", "3명이 함께", "3년"),
        ("3명이", "13명이", "3명"),
        ("5초", "3.5초", "5초"),
        ("30%p 올렸습니다", "30% 올렸습니다", "30%p"),
        ("3억 원", "3천만 원", "3억 원"),
        ("2024년 5월", "2024년 3월과 2023년 5월", "2024년 5월"),
        ("2024년 3월 9일", "2024.03", "2024년 3월 9일"),
        ("3개월", "3월", "3개월"),
        ("수백 명이 썼습니다", "많이 썼습니다", "수백 명"),
        ("팔천칠백삼십일 명", "여러 명", "팔천칠백삼십일 명"),
        ("3\u200b0명", "3명과 0명", "30명"),
        ("3명", "S3를 썼습니다", "3명"),
        ("30% 이상 줄였습니다", "30% 줄였습니다", "30%"),
        ("3년 이하", "3년 이상", "3년"),
        ("3년 넘게", "3년 가까이", "3년"),
        ("30% 줄였습니다", "최대 30% 줄였습니다", "30%"),
        ("2년 동안", "업무를 이해는 했습니다", "2년"),
        ("4명이", "사명을 다했습니다", "4명"),
        ("2회", "이번에", "2회"),
        ("1일", "제가 한 일은", "1일"),
        ("30ml", "30kg", "30ml"),
        ("비용을 반으로 줄였습니다", "비용을 줄였습니다", "반으로"),
        ("두 배보다 큽니다", "큽니다", "두 배"),
        ("수년간 일했습니다", "일했습니다", "수년"),
        ("수십만 유저", "많은 유저", "수십만"),
        ("매출 삼천만을", "매출을", "삼천만"),
        ("두 자릿수 성장", "성장", "두 자릿수"),
        ("엑셀함수로", "표로", "엑셀"),
        ("Zephyrix로", "직접", "Zephyrix"),
        ("노드로 서버를 구현했습니다", "서버를 구현했습니다", "노드"),
        ("트렐로를 도입했습니다", "일정을 관리했습니다", "트렐로"),
        ("Java로 만들었습니다", "JavaScript로 만들었습니다", "Java"),
        ("자바로 만들었습니다", "자바스크립트로 만들었습니다", "자바"),
        ("Spring Boot를 썼습니다", "Spring을 썼습니다", "Spring Boot"),
        ("C++로 짰습니다", "C로 짰습니다", "C++"),
        ("Zephyrix로 배포했습니다", "배포했습니다", "Zephyrix"),
        ("I deployed it with Zephyrix.", "I deployed it.", "Zephyrix"),
    ],
)
def test_a_near_miss_is_invented(text, source, found):
    assert invented(text, source) == {found}


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("2024년에", "2024.03.05"),
        ("3월에", "2024.03"),
        ("토익 900점", "토익 900"),
        ("Spring을 썼습니다", "스프링 부트를 썼습니다"),
        ("Java 17을 썼습니다", "Java17을 썼습니다"),
        ("3년", "3년 이상"),
        ("10만 회", "조회수 10만"),
        ("2023년에", "2023-2024"),
        ("DB와 API를", "데이터베이스와 APIs"),
        ("GitHub에", "github.com/minseo"),
        ("트렐로를 활용했습니다", "트렐로에 적었습니다"),
        ("1번 만에", "한 번 만에"),
        ("Then we shipped the change quickly.", "We released it."),
    ],
)
def test_less_detail_is_not_invented(text, source):
    assert invented(text, source) == set()


@pytest.mark.parametrize(
    "text",
    [
        "팀의 일원이자 사원으로서 사회에 기여한다는 사명을 이해했습니다.",
        "이번 일을 계기로 이 점을 한 번 더 살피고 이 분야를 구분했습니다.",
        "노력을 한 사람으로서 만일에 대비해 두 배포 방식을 세대별로 비교했습니다.",
        "냉장고와 오일을 하루하루 점검하며 한층 나은 한 팀을 만들었습니다.",
        "제가 한 일은 한 배를 탄 동료의 강점을 십분 살린 것입니다.",
        "제가 한 일은 많습니다. 오해 이해 구원, 천천히 만 원인을 찾고 이만 줄입니다.",
        "협업을 한 시간이 쌓여 한 명 한 명의 고객을 한 건도 놓치지 않았습니다.",
        "두 번 다시 쉰 시간이 아깝지 않게, 이 학기에는 백일장과 적금 만기가 겹쳤습니다.",
        "두 부서의 두 가지 요구를 장고 끝에 조율한 절반의 성공을 기반으로 삼았습니다.",
        "스스로 분석한 데이터를 활용하고 피드백을 적용해 새 프로세스를 도입했습니다.",
        "조원들과 구조를 이야기하며 세분화한 일정을 백분 활용했습니다.",
    ],
)
def test_ordinary_words_are_not_figures(text):
    assert invented(text, "") == set()


def test_technologies_come_in_order_once_each_as_first_spelled():
    text = "쿠버네티스와 Spring Boot, Kubernetes, Node.js, C++ 경험. C사의 R&D 조직. We go fast."
    assert technologies(text) == ["쿠버네티스", "Spring Boot", "Node.js", "C++"]


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(st.sampled_from([*"0129.,:/~$ 년월일시분반만천조명%한세열kmC\0\ud800٣²", "Java", "스프링"]), max_size=25)
)
def test_a_text_invents_nothing_against_itself(pieces):
    text = "".join(pieces)
    assert invented(text, text) == set()


def test_a_word_that_only_begins_like_a_technology_is_none():
    assert technologies("스프링클러 점검, 자바칩 음료, 스칼라십, 스파크 플러그 교체, 힘들지라도, 엑셀활용") == ["엑셀"]
