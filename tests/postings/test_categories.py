import json

import pytest

from jobdri_tasks.postings.categories import load_categories, shortlist
from jobdri_tasks.postings.values import Candidate
from tests.postings.scripted import CANDIDATES, extracted

ROWS = [candidate.wire() for candidate in CANDIDATES]


@pytest.mark.parametrize(
    ("role", "task", "requirements", "expected"),
    [
        ("서버 개발자", "결제 API 설계, 정산 배치 운영", "Kotlin, Spring Boot", "백엔드 개발"),
        ("Senior Backend Engineer", "Build payment services", "5+ years of Go", "백엔드 개발"),
        ("FE 개발자", "웹 서비스 화면 구현, 디자인 시스템 구축", "React, TypeScript", "프론트엔드 개발"),
        ("iOS 엔지니어", "쇼핑 앱 기능 구현", "Swift 3년", "모바일 앱 개발"),
        ("데이터 분석가", "지표 설계와 실험 분석", "SQL, Python", "데이터 분석"),
        ("ML Engineer", "추천 모델 학습과 서빙", "PyTorch", "AI·머신러닝"),
        ("인프라 엔지니어", "EKS 클러스터 운영", "AWS, Terraform", "DevOps·클라우드"),
        ("프로덕트 디자이너", "앱 화면과 사용자 흐름 설계", "Figma", "UX·UI 디자인"),
        ("서비스 기획자", "요구사항 정의, 데이터 분석", "개발자와의 협업 경험", "서비스 기획·PM"),
        ("퍼포먼스 마케터", "메타, 구글 광고 집행", "GA4", "퍼포먼스 마케팅"),
        ("경리 사원", "전표 입력, 부가세 신고, 급여 계산", "더존", "회계·경리"),
        ("HR 매니저", "평가와 보상 제도 운영, 채용", "노동법 지식", "인사·노무"),
        ("해외 영업 담당", "북미 바이어 관리", "영어 능통", "해외영업"),
        ("간호사", "병동 환자 간호, 3교대", "간호사 면허", "간호"),
        ("물리치료사", "도수 치료", "면허 소지자", "의료기사·치료사"),
        ("물류센터 관리자", "입출고와 재고 관리", "엑셀", "물류·SCM"),
        ("생산직 사원", "자동차 부품 조립과 검사", "2교대 가능", "생산직"),
        ("기구 설계 엔지니어", "가전 부품 설계", "CATIA", "기계 설계"),
        ("건축 현장 기사", "아파트 시공과 공정 관리", "건축기사", "시공·현장관리"),
        ("수학 강사", "중등부 수업, 학부모 상담", "대졸", "강사·교사"),
        ("고객센터 상담원", "전화와 채팅 문의 응대", "고졸 이상", "고객상담·CS"),
        ("영상 편집자", "유튜브 촬영과 편집", "프리미어", "영상 제작·PD"),
        ("바리스타", "음료 제조, 매장 관리", "보건증", "바리스타·홀 서비스"),
    ],
)
def test_an_ordinary_posting_finds_its_category_first(role, task, requirements, expected):
    fields = {"job_title": role, "task": task, "requirements": requirements, "preferred_qualifications": ""}
    found = shortlist(extracted().model_copy(update=fields | {"posting_name": f"{role} 채용"}), load_categories())
    assert found[0].detail_classification_name == expected
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    assert len(found) == 5
    assert found[0].wire().keys() == Candidate.model_json_schema()["properties"].keys()


def test_a_replacement_needs_no_keywords_and_any_editor_may_save_it(tmp_path):
    (path := tmp_path / "직무.json").write_bytes(json.dumps(ROWS, ensure_ascii=False).encode("cp949"))
    assert [each.detail_classification_name for each in shortlist(extracted(), load_categories(path))] == [
        "백엔드",
        "프론트엔드",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        ("[{", "is not JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("[]", "at least one category"),
        ("{}", "JSON array"),
        ('[{"detailClassificationId": 1}]', "category 1: detailClassificationName"),
        (json.dumps([ROWS[0] | {"detailClassificationName": " "}]), "is blank"),
        (json.dumps([ROWS[0], ROWS[0]]), "category 2: id 11 is used twice"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    path = tmp_path / "categories.json"
    if content:
        path.write_text(content)
    with pytest.raises(ValueError, match=cause):
        load_categories(path)
