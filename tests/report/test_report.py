import unicodedata
from html.parser import HTMLParser

from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.analysis.values import Analysis, Context
from jobdri_tasks.report.render import characters, environment, pieces, render_report

PROVEN = "쿼리를 고쳐 응답 시간을 1.2초에서 0.3초로 줄였습니다."
THIN = "협업을 잘합니다."
ANSWER = f"[느린 주문]\n{PROVEN} 그리고\n\n{THIN}"


class Page(HTMLParser):
    """The text inside each element, by tag and by class."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.open = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, "text": ""} | dict(attrs))
        if tag not in ("meta", "link"):
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag):
        assert self.open.pop()["tag"] == tag

    def handle_data(self, data):
        for element in self.open:
            element["text"] += data

    def texts(self, name):
        return [e["text"] for e in self.elements if name in (e["tag"], *e.get("class", "").split())]


def page(extra="", char_limit=700):
    context = Context(
        company_name="가람페이" + extra,
        job_title="백엔드 개발" + extra,
        questions=[
            {"questionId": 7, "question": "지원 동기" + extra, "answer": ANSWER + extra, "charLimit": char_limit},
            {"questionId": 9, "question": "포부", "answer": None},
        ],
    )
    thin = {"sentence": THIN + extra, "status": "mentioned", "improvement": "고친 문장입니다." + extra}
    proven = {"sentence": PROVEN, "status": "proven", "improvement": None}
    analysis = Analysis(
        job_fit=81,
        impact=70,
        completeness=65,
        feedback="총평입니다." + extra,
        key_strengths=[{"title": "성능 개선" + extra, "quote": PROVEN + extra}],
        key_weaknesses=[],
        missing_keywords=[{"keyword": "정산 배치" + extra, "source": "mainTask"}],
        question_analyses=[item | {"questionId": 7, "reason": "이유입니다." + extra} for item in (thin, proven)],
    )
    return Page(render_report(context, analysis))


def test_the_page_shows_the_scores_and_the_exact_answer_with_its_highlights():
    shown = page()
    assert shown.texts("total") == ["종합 점수75 / 100"]
    assert shown.texts("dd") == ["81", "70", "65"]
    assert shown.texts("answer") == [ANSWER]
    assert shown.texts("mark") == [PROVEN, THIN]
    assert shown.texts("rewrite") == ["이렇게 고쳐 보세요고친 문장입니다."]
    assert "정산 배치 주요 업무" in shown.texts("keywords")[0]
    assert "답변이 없어" in shown.texts("question")[1]
    assert "보완할 점" not in shown.texts("h2")


def test_each_highlight_links_to_its_own_note():
    shown = page()
    notes = {f"#{e['id']}": e["text"] for e in shown.elements if "id" in e}
    assert [link["text"] in notes[link["href"]] for link in shown.elements if link["tag"] == "a"] == [True, True]


def test_markup_in_any_field_stays_text():
    markup = '"></style><script>alert(1)</script><img src=x>{{ 7 * 7 }}&amp;'
    shown = page(markup)
    assert [e["tag"] for e in shown.elements] == [e["tag"] for e in page().elements]
    assert shown.texts("answer") == [ANSWER + markup]


def test_the_page_loads_nothing():
    shown = page()
    assert all(e.get("href", "#").startswith(("#", "data:")) and "src" not in e for e in shown.elements)
    assert "url(" not in shown.texts("style")[0]


def test_an_answer_past_its_limit_says_so():
    assert "분량 초과" in page(char_limit=10).texts("length")[0]
    assert "분량 초과" not in page(char_limit=len(ANSWER)).texts("length")[0]
    assert characters(unicodedata.normalize("NFD", "한\r\n글")) == 3


def test_another_page_can_show_one_question_from_plain_data():
    template = environment().from_string(
        '{% extends "base.html" %}{% from "question.html" import question_card %}'
        "{% block content %}{{ question_card('지원 동기', answer, items) }}{% endblock %}"
    )
    items = [{"sentence": THIN, "status": "mentioned", "reason": "이유", "improvement": None}]
    assert Page(template.render(answer=ANSWER, items=items)).texts("mark") == [THIN]


def test_a_repeated_sentence_is_highlighted_after_the_previous_one():
    assert pieces("가. 나. 가.", ["나.", "가."]) == [("가. ", None), ("나.", 0), (" ", None), ("가.", 1)]


@settings(derandomize=True, deadline=None)
@given(st.text("가나 .", max_size=12), st.lists(st.text("가나 .", max_size=4), max_size=4))
def test_the_pieces_always_join_up_to_the_answer(answer, sentences):
    cut = pieces(answer, sentences)
    assert "".join(text for text, _ in cut) == answer
    assert all(text in sentences[index] for text, index in cut if index is not None)
