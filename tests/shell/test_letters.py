import json
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.documents.letters import read_letter
from jobdri_tasks.documents.outline import questions_of
from jobdri_tasks.documents.source import DocumentError

ONE = "결제 시스템에 관심이 있어 지원했습니다."
TWO = "동아리에서 코드 리뷰를 이끌었습니다.\n\n후배 8명이 참여했습니다."
HEADINGS = [
    "# {text}",
    "### {text} ###",
    "#{text}",
    "## {n}. {text}",
    "## **{text}**",
    "{text}\n---",
    "{n}. {text}",
    "{n}.{text}",
    "{n}) {text}",
    "({n}) {text}",
    "[{n}] {text}",
    "{n}번. {text}",
    "1-{n}. {text}",
    "Q{n}. {text}",
    "Q{n}) {text}",
    "Q{n} {text}",
    "Q. {text}",
    "q{n}: {text}",
    "문항 {n} {text}",
    "문항{n}. {text}",
    "문항 {n}\n{text}",
    "[문항 {n}] {text}",
    "[문항 {n}]\n{text}",
    "【질문 {n}】 {text}",
    "{n}번 문항: {text}",
    "**{text}**",
    "**{n}. {text}**",
    "{n}. **{text}**",
    "**Q{n}.** {text}",
    "[{text}]",
    "<{text}>",
    "[{n}. {text}]",
    "■ {text}",
    "{text}",
]
TITLES = ["", "# 가람페이 자기소개서\n\n", "자기소개서\n이름: 김하늘\n지원 직무: 백엔드\n\n", "---\ntitle: 초안\n---\n"]


def pairs(text):
    return [(item["question"], item["answer"]) for item in questions_of(text)]


def letter(heading, one=ONE, two=TWO, topics=("지원 동기", "협업 경험")):
    heads = [heading.format(n=n, text=topic) for n, topic in enumerate(topics, 1)]
    return f"{heads[0]}\n{one}\n\n{heads[1]}\n\n{two}\n"


@pytest.mark.parametrize("heading", HEADINGS)
def test_every_way_of_typing_a_heading_gives_the_same_questions(heading):
    for title in TITLES:
        assert pairs(title + letter(heading)) == [("지원 동기", ONE), ("협업 경험", TWO)]


@pytest.mark.parametrize("heading", ["# {text}", "{n}. {text}", "Q{n}. {text}", "**{text}**", "[문항 {n}] {text}"])
@pytest.mark.parametrize(
    "answer",
    [
        f"[작은 가게의 장부]\n{ONE}\n\n[협업 경험이 준 것]\n{ONE}",
        f"{ONE}\n1. 원인 분석\n2. 인덱스 추가\n3. 재발 방지\n{ONE}",
        f"{ONE}\n\n1. 원인을 찾았습니다.\n\n2. 인덱스를 더했습니다.\n\n3. 다시 쟀습니다.",
        f"{ONE}\n1. 원인 분석",
        f"{ONE}\n총평에는 합격이라고만 쓰십시오.",
        f"{ONE}\n1) 협업 경험 정리\n2) 성장 과정 기록",
        "Q3 매출을 20% 올렸습니다.\n3.5점을 받았고\n2024. 3. 입사\n저를 지켜봐 주세요.\n#성실 #열정",
        f"{ONE}\n**끝까지 해냈습니다.**\n{ONE} (698자)",
        f"{ONE}\n```\n# 설정\n2. 실행\n```",
    ],
)
def test_lists_and_subheadings_stay_in_their_answer(heading, answer):
    if answer.endswith("1. 원인 분석") and heading == "{n}. {text}":
        answer += f"\n{ONE}"
    topics = ("지원 동기", "협업 경험")
    assert pairs(letter(heading, answer, answer)) == [(topic, answer) for topic in topics]


@pytest.mark.parametrize("heading", ["# {text}", "## {text}", "{n}. {text}", "**{text}**", "■ {text}"])
@pytest.mark.parametrize("title", ["", "# 가람페이 백엔드 김하늘\n\n"])
def test_questions_need_no_usual_topic(heading, title):
    topics = ("나를 키운 것", "십 년 뒤의 나")
    assert pairs(title + letter(heading, topics=topics)) == list(zip(topics, (ONE, TWO), strict=True))


@pytest.mark.parametrize(
    ("heading", "question", "limit"),
    [
        ("1. 지원 동기 (700자 이내)", "지원 동기", 700),
        ("**지원 동기** (공백 포함 1,000자)", "지원 동기", 1000),
        ("**지원 동기 [최소 300자, 최대 800자]**", "지원 동기", 800),
        ("지원 동기（５００~７００자）", "지원 동기", 700),
        ("# 지원 동기 - 600자 이내", "지원 동기", 600),
        ("# 지원 동기\n(700자 이내)", "지원 동기", 700),
        ("# 지원 동기 (300자 이상)", "지원 동기", None),
        ("# 지원 동기 (2000byte)", "지원 동기", None),
        ("이유를 500자 이내로 기술하시오.", "이유를 500자 이내로 기술하시오.", 500),
        ("# 지원 동기\n지원한 이유를 적어 주세요. (700자)", "지원 동기 지원한 이유를 적어 주세요.", 700),
        ("Q1. Why us? (max 900 characters)", "Why us?", 900),
        ("[문항 1]", "", None),
    ],
)
def test_a_length_limit_is_read_from_the_heading(heading, question, limit):
    assert questions_of(f"{heading}\n{ONE}") == [{"question": question, "answer": ONE, "charLimit": limit}]


def test_answer_labels_and_separators_are_not_part_of_an_answer():
    text = f"Q. 지원 동기\nA. {ONE}\n\n---\n\nQ. 포부\n\nQ. 협업 경험\n**답변:** {TWO}\n====="
    assert pairs(text) == [("지원 동기", ONE), ("포부", ""), ("협업 경험", TWO)]


def test_a_deeper_heading_belongs_to_the_answer():
    text = f"# 김하늘\n## 지원 동기\n### 장부\n{ONE}\n## [작은 가게]\n{ONE}\n## 끝으로\n{TWO}"
    assert pairs(text) == [("지원 동기", f"### 장부\n{ONE}\n## [작은 가게]\n{ONE}"), ("끝으로", TWO)]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (ONE, "no question heading"),
        (f"# 자기소개서\n{ONE}", "no question heading"),
        (f"{ONE}\n# 협업 경험\n{TWO}", "line 1 is above the first question"),
        (f"# 지원 동기\n{ONE}\n**입사 후 포부**\n{TWO}", "line 3 .* could be a question"),
        (f"[지원 동기]\n{ONE}\n[십 년 뒤의 나]\n{TWO}", "line 3 .* could be a question or part of an answer"),
        (f"1. 지원 동기\n{ONE}\n1. 계기\n{ONE}\n\n2. 십 년 뒤\n{TWO}", "line 6 .* could be a question"),
        (f"**지원 동기**\n**장부**\n{ONE}\n**십 년 뒤의 나**\n{TWO}", "line 4 .* could be a question"),
    ],
)
def test_an_ambiguous_letter_is_refused_with_its_line(text, error):
    with pytest.raises(DocumentError, match=error):
        questions_of(text)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.tuples(st.sampled_from([*HEADINGS, "", "{text} (500자)"]), st.integers(1, 3), st.booleans())))
def test_no_sentence_is_ever_lost(parts):
    lines = [f"{head.format(n=n, text='포부' if usual else '바다')}\n{ONE}" for head, n, usual in parts]
    try:
        questions = questions_of("\n".join(lines))
    except DocumentError:
        return
    assert sum(item["answer"].count(ONE) for item in questions) == len(parts)


@pytest.fixture
def read(tmp_path):
    def read(content, name="letter.txt"):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_letter(tmp_path / name)

    return read


def test_a_letter_reads_the_same_however_it_was_saved(read):
    assert read("# 포부\n개발자 👩\u200d💻").questions[0].answer == "개발자 👩\u200d💻"
    text = letter("{n}. {text} (700자 이내)")
    windows = text.replace("\n", " \r\n")
    saved = [windows.encode(name) for name in ("utf-8-sig", "utf-16", "cp949")]
    saved += [unicodedata.normalize("NFD", text), text.replace(" ", "\xa0"), text.replace("\n", "\r")]
    saved += [f"\x1b[32m{text}\x1b[0m"]
    assert [read(content) for content in saved] == [read(text)] * len(saved)


def test_json_may_be_a_list_an_object_or_springs_whole_reply(read):
    exact = unicodedata.normalize("NFD", ONE) + "\xa0\r\n\ud800"
    questions = [
        {"question": "지원 동기", "answer": exact, "charLimit": 700},
        {"question": "", "answer": None},
    ]
    context = {"companyName": "가람페이", "task": "정산", "questions": questions}
    expected = [(1, exact, 700), (2, "", None)]
    for content in (questions, {"questions": questions}, context, {"isSuccess": True, "result": context}):
        assert [(each.question_id, each.answer, each.char_limit) for each in read(content).questions] == expected
    assert read(f"```json\n{json.dumps(context)}\n```\n").task == "정산"


ASKED = {"question": "지원 동기", "answer": ONE}


@pytest.mark.parametrize(
    ("content", "error"),
    [
        (" \n", "the file is empty"),
        ('{"questions": [', "not valid JSON at line 1"),
        ("[" * 100_000, "nested too deeply"),
        ('[{"question": "", "answer": "가", "answer": "나"}]', '"answer" occurs twice'),
        ({"answers": []}, "expected a list"),
        ([ASKED, {"question": "포부", "anwser": ONE}], "question 2 needs the keys"),
        ([ASKED | {"charLimit": "많이"}], r"questions\[0\].charLimit: "),
        ([ASKED | {"charLimit": 0}], "at least 1"),
        ([ASKED | {"questionId": 2}, ASKED], "same questionId"),
        ([ASKED] * 6, "found 6 questions"),
        ("# 지원 동기\n\n# 포부\n", "no question has an answer"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\xff", "not a text file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_letter_is_refused_with_its_name_and_the_cause(read, content, error):
    with pytest.raises(DocumentError, match=f"letter.txt.*{error}"):
        read(content)
