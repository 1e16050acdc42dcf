import base64
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.documents.postings import OTHER_HEADING, read_posting, sections_of
from jobdri_tasks.documents.source import DocumentError
from jobdri_tasks.documents.uploads import MAX_IMAGE_BYTES, read_uploads

EXAMPLE = Path(__file__).parents[2] / "examples" / "posting.md"
PNG, JPEG, WEBP = b"\x89PNG\r\n\x1a\n..", b"\xff\xd8\xff\xe0..", b"RIFF\n\0\0\0WEBPVP8 "
DECORATIONS = ["{}", "## {}", "[{}]", "【 {} 】", "■ {}", "**{}**", "{}:", "2. {}", "📌 {}", "### **[{}]**", "나. {}"]
NAMES = [
    ("주요업무", "자격요건", "우대사항", "복리후생"),
    ("담당 업무", "지원 자격 (필수)", "우대 조건", "전형 절차"),
    ("이런 일을 해요", "이런 분을 찾고 있어요", "이런 경험이 있다면 더 좋아요", "합류 여정"),
    ("What you'll do", "Minimum Qualifications", "Preferred Qualifications", "Benefits"),
]


def sorted_as(*sections):
    return dict(zip(("task", "requirements", "preferred_qualifications", "other"), sections, strict=True))


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize("names", NAMES, ids=lambda names: names[0])
def test_sections_are_told_apart_under_any_usual_heading(names):
    for decoration in DECORATIONS:
        task, needs, likes, other = map(decoration.format, names)
        text = f"소개입니다.\n{task}\n- 정산 개발\n\n{needs}\n- Java\n{likes}\n- Kafka\n{other}\n- 점심"
        assert sections_of(text) == sorted_as(
            ["- 정산 개발"], ["- Java"], ["- Kafka"], ["소개입니다.", other, "- 점심"]
        )


@pytest.mark.parametrize("label", ["{}: ", "[{}] ", "■ {} : ", "\n- {}: ", "\n**{}:** ", "\n**{}** "])
def test_a_heading_may_share_its_line_or_paragraph(label):
    task, needs, likes, other = map(label.format, NAMES[0])
    sections = sections_of(f"가람페이 채용 {task}정산 개발 {needs}Java, SQL {likes}Kafka {other}점심")
    assert sections == sorted_as(["정산 개발"], ["Java, SQL"], ["Kafka"], ["가람페이 채용", f"{other.strip()} 점심"])


def test_items_that_look_like_headings_stay_items():
    duties = ["- 복리후생", "- 급여: 계산과 지급", "- 채용 공고의 자격 요건: 검토", "주요 업무 보고서 작성"]
    assert sections_of("\n".join(["[담당업무]", *duties]))["task"] == duties
    assert sections_of("1. 주요 업무\n1. 정산\n2. 결제")["task"] == ["1. 정산", "2. 결제"]


def test_an_unknown_heading_ends_a_section_and_a_preferred_item_is_no_requirement():
    sections = sections_of("## 자격 요건\n### 공통\n- Java (Kotlin 우대)\n- Kafka 경험자 우대\n## 일하는 방식\n- 재택")
    assert sections["requirements"] == ["### 공통", "- Java (Kotlin 우대)"]
    assert sections["preferred_qualifications"] == ["- Kafka 경험자 우대"]
    assert sections["other"] == ["## 일하는 방식", "- 재택"]


def test_a_label_in_a_list_is_about_its_own_item():
    sections = sections_of("[자격 요건]\n- 우대: Kafka\n- (우대) Redis\n- (필수) Java\n- 요구 사항: 분석 경험")
    assert sections == sorted_as([], ["- (필수) Java", "- 요구 사항: 분석 경험"], ["Kafka", "- (우대) Redis"], [])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(DECORATIONS), st.sampled_from([*NAMES[0], "바다"]), st.sampled_from(" \n"))))
def test_no_text_is_lost(parts):
    text = "".join(f"{decoration.format(name)}{gap}본문{gap}" for decoration, name, gap in parts)
    assert str(sections_of(text)).count("본문") == len(parts)


def test_the_rest_of_a_posting_reaches_the_model_outside_duties_and_requirements():
    read = read_posting(EXAMPLE)
    posting = read.posting
    assert (posting.company_name, posting.job_title) == ("가람페이", "결제 플랫폼 백엔드 개발자 채용")
    assert [len(text.splitlines()) for text in (posting.task, posting.requirements)] == [3, 3]
    preferred, rest = posting.preferred_qualifications.split(OTHER_HEADING)
    assert "Kafka" in preferred and "소상공인 3만 곳" in rest and "연봉 4,200만 원" in rest
    assert not read.unsorted_text


def test_a_posting_without_headings_is_left_for_the_model_to_sort(save):
    text = "가람페이에서 정산을 개발할 분을 찾습니다. Java를 다뤄야 합니다."
    assert read_posting(save("posting.txt", text)).unsorted_text == text


def test_json_takes_springs_names_or_an_ingests_output(save):
    fields = {"companyName": "가람페이", "jobTitle": "개발", "task": "정산 개발", "requirements": "Java"}
    assert read_posting(save("a.json", fields | {"task": ["정산", "결제"]})).posting.task == "정산\n결제"
    raw = "- 정산 개발\n- Java\nJava 교육을 지원합니다."
    extracted = fields | {"postingName": "", "preferredQualifications": "", "rawText": raw, "confidence": 1}
    posting = read_posting(save("b.json", {"extracted": extracted, "generated": None})).posting
    assert posting.wire() == fields | {"preferredQualifications": f"{OTHER_HEADING}\nJava 교육을 지원합니다."}


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("p.json", {"title": "개발"}, 'neither "task" nor "requirements"'),
        ("p.json", [1], "the top level"),
        ("p.json", {"extracted": {}}, "postingName"),
        ("p.txt", "가" * 30_001, "limit is 30,000"),
        ("p.txt", "채용", "at least 10 characters"),
        ("p.pdf", "%PDF-1.7", "Save it as plain text"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_posting_is_refused(save, name, content, error):
    with pytest.raises(DocumentError, match=error):
        read_posting(save(name, content))


@pytest.mark.parametrize(("kind", "data"), [("png", PNG), ("jpeg", JPEG), ("webp", WEBP)])
def test_an_image_is_known_by_its_content_and_sent_once(save, kind, data):
    text, urls = read_uploads([save("a.png", data), save("note.txt", "가람페이"), save("copy", data)])
    assert (text, urls) == ("가람페이", [f"data:image/{kind};base64,{base64.b64encode(data).decode()}"])


def test_uploads_past_a_limit_are_refused(save):
    with pytest.raises(DocumentError, match="at most 2 images"):
        read_uploads([save("a", PNG), save("b", JPEG), save("c", WEBP)])
    with pytest.raises(DocumentError, match="at most 10,000,000 bytes"):
        read_uploads([save("a.png", PNG.ljust(MAX_IMAGE_BYTES + 1))])
    with pytest.raises(DocumentError, match="not a PNG, JPEG or WebP"):
        read_uploads([save("a.gif", b"GIF89a")])
    with pytest.raises(DocumentError, match="limit is 30,000"):
        read_uploads([save("a.txt", "가" * 16_000), save("b.txt", "나" * 16_000), save("a.png", PNG)])
    assert len(read_uploads([save("a.png", PNG.ljust(MAX_IMAGE_BYTES))])[1]) == 1
