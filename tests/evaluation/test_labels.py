import pytest

from jobdri_tasks.analysis.values import Analysis
from jobdri_tasks.evaluation.agreement import letter_checks, posting_checks
from jobdri_tasks.evaluation.labels import letter_cases, posting_cases
from jobdri_tasks.postings.categories import load_categories
from jobdri_tasks.postings.values import Ingest


@pytest.mark.parametrize("case", letter_cases(), ids=lambda case: case.name)
def test_a_letters_labels_quote_it_and_its_posting(case):
    context = case.context()
    answers = "\n".join(question.answer for question in context.questions)
    assert len(context.questions) >= 2 and context.task and context.requirements
    assert all(text in answers for text in (*case.proven, *case.mentioned, *case.conflict, *case.forbidden))
    assert all(word in context.task + context.requirements for words in case.missing for word in words)


@pytest.mark.parametrize("case", posting_cases(), ids=lambda case: case.name)
def test_a_postings_labels_quote_it_and_name_a_bundled_category(case):
    phrases = case.posting_name, case.company_name, *case.task, *case.requirements, *case.preferred_qualifications
    assert all(phrase in case.text() for phrase in (*phrases, *case.required_skills, *case.forbidden))
    assert case.category in {category.detail_classification_name for category in load_categories()}


def test_an_analysis_disagrees_exactly_where_it_is_wrong():
    case = next(case for case in letter_cases() if case.name == "backend-conflict-across-answers")
    verdicts = {case.conflict[0]: "fabricated", case.proven[0]: "proven", case.mentioned[0]: "fabricated"}
    analysis = Analysis(
        job_fit=70,
        impact=60,
        completeness=90,
        feedback="총평",
        key_strengths=[],
        key_weaknesses=[],
        missing_keywords=[{"keyword": word, "source": "mainTask"} for word in ("장애 대응", "MySQL")],
        question_analyses=[
            {"questionId": 1, "sentence": sentence, "status": status, "reason": "이유", "improvement": None}
            for sentence, status in verdicts.items()
        ],
    )
    wrong = [check.measure for check in letter_checks(case, analysis) if not check.agrees]
    assert wrong == ["scores", "gapsFound", "statuses", "noFalseConflict", "noFalseGap"]


def test_an_invented_or_misplaced_field_disagrees():
    case = next(case for case in posting_cases() if case.name == "cafe-no-duties")
    names = {"detailClassificationName": case.category, "middleClassificationName": "", "bigClassificationName": ""}
    extracted = {"postingName": "바리스타 구합니다", "companyName": "모락모락커피", "jobTitle": "", "rawText": ""}
    extracted |= {"task": "음료 제조", "requirements": "에스프레소 머신\n주말 근무\n라테 아트", "confidence": 1}
    ingest = Ingest(
        extracted=extracted | {"preferredQualifications": "라테아트"},
        candidates=[],
        classification=names | {"detailClassificationId": 1, "reason": "", "confidence": 0.5},
    )
    wrong = [check.detail.split()[0] for check in posting_checks(case, ingest) if not check.agrees]
    assert wrong == ["task", "requirements"]
    assert not any(check.agrees for check in posting_checks(case, None))
