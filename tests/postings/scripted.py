"""A model that answers as a test tells it to, and a posting to ask it about."""

import re

from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.llm.port import Need
from jobdri_tasks.postings.extract import extract
from jobdri_tasks.postings.values import Candidate

POSTING = """[한빛페이] 결제 서버 개발자 채용
한빛페이는 소상공인을 위한 결제 회사입니다.

■ 주요 업무
- 결제 API를 개발합니다. 장애에도 대응합니다.
- 정산 배치 운영

■ 자격 요건
- Java 또는 Kotlin 경력 3년 이상
- RDBMS 설계 경험

■ 우대 사항
- Kafka 운영 경험

■ 근무 조건
- 연봉 5,000만원 이상
- 접수 기간: 2027.01.04 ~ 01.20(수) 18:00
문의: 010-4821-7395, hr@hanbit.example.com"""
SECTIONS = {
    "task": ["결제 API를 개발합니다. 장애에도 대응합니다.", "정산 배치 운영"],
    "requirements": ["Java 또는 Kotlin 경력 3년 이상", "RDBMS 설계 경험"],
    "preferred_qualifications": ["Kafka 운영 경험"],
}
CANDIDATES = [
    Candidate(
        detail_classification_id=number,
        detail_classification_name=name,
        middle_classification_name="개발",
        big_classification_name="IT",
        score=score,
    )
    for number, name, score in [(11, "프론트엔드", 0.41), (12, "백엔드", 0.35)]
]


class Scripted:
    """`answer` maps a prompt to its reply's fields, or to None for an unusable reply."""

    def __init__(self, answer):
        self.answer, self.prompts, self.rounds = answer, [], 0

    def ask(self, *prompts):
        self.prompts += prompts
        self.rounds += 1
        return [self._reply(prompt) for prompt in prompts]

    def _reply(self, prompt):
        fields = self.answer(prompt)
        reply = None if fields is None else prompt.reply.model_validate(fields)
        if reply is not None and (prompt.accepts is None or prompt.accepts(reply)):
            return reply
        if prompt.need is Need.REQUIRED:
            raise Failure(Code.AI_RESPONSE_SCHEMA_MISMATCH)
        return None


def reader(**changes):
    """Reads POSTING rightly but for the changes. For text, a section's phrases become the numbers of their lines."""
    fields = {
        "company_name": "한빛페이",
        "posting_name": "[한빛페이] 결제 서버 개발자 채용",
        "job_title": "결제 서버 개발자",
        **SECTIONS,
        "required_skills": ["Java"],
        "deadline_at": "2027-01-20T18:00:00",
        "confidence": 0.9,
    } | changes

    def answer(prompt):
        if prompt.image_urls:
            return fields
        lines = re.findall(r"^\[(\d+)\] (.+)$", prompt.text, re.MULTILINE)

        def numbers(item):
            if isinstance(item, int):
                return [item]
            return [int(n) for part in item.split(". ") for n, line in lines if part in line]

        return fields | {section: [n for item in fields[section] for n in numbers(item)] for section in SECTIONS}

    return Scripted(answer)


def extracted(text=POSTING, **changes):
    return extract(text, [], reader(**changes)).value


def sections_of(posting):
    return {section: getattr(posting, section).splitlines() for section in SECTIONS}
