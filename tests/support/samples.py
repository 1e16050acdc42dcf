"""Varied Korean postings and letters. The same seed and size give the same text, and other seeds give other texts."""

# ruff: noqa: E501
import random
from dataclasses import dataclass

# Big, middle and detail category, then the trade's subjects and tools.
TRADES = [
    ("IT·개발", "서버 개발", "백엔드 개발자", "주문 API,결제 시스템,정산 배치,검색 서버,알림 서비스", "Java,Spring Boot,MySQL,Redis,Kafka"),
    ("IT·개발", "웹 개발", "프론트엔드 개발자", "예약 화면,디자인 시스템,관리자 페이지,장바구니 화면,모바일 웹", "React,TypeScript,Next.js,Node.js,Storybook"),
    ("IT·개발", "데이터", "데이터 분석가", "매출 대시보드,이탈 예측 모델,추천 실험,로그 수집 체계,수요 예측 보고서", "SQL,Python,Tableau,BigQuery,Airflow"),
    ("마케팅·광고", "디지털 마케팅", "퍼포먼스 마케터", "검색 광고,신규 가입 캠페인,뉴스레터,제휴 프로모션,랜딩 페이지", "GA4,Excel,Braze,Amplitude,Looker"),
    ("경영·사무", "재무·회계", "회계 담당자", "월 결산,매입 전표,자금 계획,부가세 신고,원가 보고서", "SAP,Excel,ERP,Power BI,VBA"),
    ("디자인", "UI·UX", "프로덕트 디자이너", "가입 흐름,사용성 테스트,아이콘 체계,홈 화면,고객 여정 지도", "Figma,ProtoPie,Photoshop,Illustrator,Maze"),
    ("생산·제조", "품질", "품질 관리자", "수입 검사,공정 감사,불량 분석 보고서,출하 검사,협력사 평가", "Minitab,MES,SPC,FMEA,Excel"),
    ("유통·물류", "물류 운영", "물류 관리자", "재고 실사,배차 계획,반품 처리,입고 검수,창고 동선", "WMS,TMS,Excel,SAP,SQL"),
]  # fmt: skip
CATEGORIES = [
    {
        "detailClassificationId": 101 + index,
        "detailClassificationName": detail,
        "middleClassificationName": middle,
        "bigClassificationName": big,
    }
    for index, (big, middle, detail, *_) in enumerate(TRADES)
]
BRANDS = ["한빛", "누리", "다온", "새솔", "가람", "미르", "온새미", "푸른들", "라온", "해든", "도담", "별하"]
INDUSTRIES = ["테크", "커머스", "페이", "로지스", "헬스케어", "모빌리티", "식품", "에듀"]
HEADINGS = [
    ("[주요 업무]", "[자격 요건]", "[우대 사항]"),
    ("■ 담당 업무", "■ 지원 자격", "■ 우대 조건"),
    ("주요업무", "자격요건", "우대사항"),
]
DUTIES = ["{subject} 설계 및 운영", "{tool} 기반 {subject} 개선", "{subject} 지표 점검과 원인 분석", "유관 부서와 {subject} 일정 조율"]  # fmt: skip
REQUIREMENTS = ["{tool} 실무 활용 경험", "{subject} 운영 경험이 있는 분", "{tool} 환경에서 {subject} 문제를 해결해 본 분", "{subject} 관련 경력 {small}년 이상"]  # fmt: skip
PREFERENCES = ["{tool} 도입을 이끌어 본 분", "대규모 {subject} 경험", "{subject} 자동화 경험", "{tool} 사내 교육 경험"]
QUESTIONS = [
    "지원 동기와 입사 후 포부를 작성해 주세요.",
    "직무와 관련해 가장 큰 성과를 낸 경험을 작성해 주세요.",
    "협업 중에 생긴 갈등을 해결한 경험을 작성해 주세요.",
    "실패한 경험과 그로부터 배운 점을 작성해 주세요.",
    "본인의 강점을 직무와 연결해 작성해 주세요.",
]
EVIDENCE = [
    "{place}에서 {tool} 기반으로 {subject} 업무를 정비해 처리 시간을 {large}% 줄였습니다.",
    "{small}개월 동안 {subject} 오류 {large}건의 원인을 분류하고 재발 방지 절차를 만들었습니다.",
    "{place}에서 동료 {small}명과 {subject} 점검표를 만들어 누락을 {large}% 낮췄습니다.",
    "{subject} 담당자 {large}명을 인터뷰한 뒤 {tool} 도입을 제안해 만족도를 4.{small}점으로 높였습니다.",
]
CLAIMS = [
    "저는 {subject} 분야에 늘 관심을 가지고 꾸준히 노력했습니다.",
    "{place}에서 맡은 {subject} 일에 책임감을 가지고 최선을 다했습니다.",
    "{tool} 공부를 하면서 {subject} 업무에 대해 많은 것을 배웠습니다.",
    "{place} 경험은 {subject} 업무에서 소통이 중요하다는 것을 알려 주었습니다.",
    "입사 후에는 {tool} 역량을 키워 {subject} 분야에 기여하고 싶습니다.",
]
PLACES = ["스타트업 인턴십", "교내 학회", "산학 프로젝트", "첫 직장", "연합 동아리", "공모전 준비 모임", "현장 실습"]


@dataclass(frozen=True)
class Posting:
    """A posting as pasted (`text`), and the facts in it."""

    title: str
    company: str
    job_title: str
    category: dict
    duties: list
    requirements: list
    preferences: list
    deadline: str
    text: str


def posting(seed=0, items=4):
    """A posting with `items` lines in each section: 4 make about 350 characters, and 100 about 7,000."""
    rng = random.Random(f"posting {seed}")
    trade, category = TRADES[_trade(seed)], CATEGORIES[_trade(seed)]
    company, job_title = rng.choice(BRANDS) + rng.choice(INDUSTRIES), trade[2]
    title = f"{company} {job_title} {rng.choice(['채용', '경력 채용', '정규직 모집'])}"
    sections = [_lines(rng, trade, forms, items) for forms in (DUTIES, REQUIREMENTS, PREFERENCES)]
    month, day, bullet = rng.randint(1, 12), rng.randint(1, 28), rng.choice("-•·")
    lines = [title, f"회사명: {company}", f"모집 직무: {job_title}"]
    for heading, section in zip(rng.choice(HEADINGS), sections, strict=True):
        lines += ["", heading, *(f"{bullet} {line}" for line in section)]
    lines += ["", "[근무 조건]", f"{bullet} 연봉 {rng.randrange(3200, 7000, 100):,}만 원 이상"]
    lines += [f"{bullet} 접수 마감: 2031년 {month}월 {day}일 18:00"]
    return Posting(
        title, company, job_title, category, *sections, f"2031-{month:02}-{day:02}T18:00:00", "\n".join(lines)
    )


def answer(seed=0, chars=600, trade=None):
    """One answer of at least `chars` characters, which mixes evidence with bare claims."""
    rng = random.Random(f"answer {seed}")
    trade = TRADES[_trade(seed) if trade is None else trade]
    sentences = {}
    while sum(len(sentence) + 1 for sentence in sentences) <= chars:
        sentences[_fill(rng, trade, rng.choice(CLAIMS if len(sentences) % 2 else EVIDENCE), sentences)] = None
    return " ".join(sentences)


def letter(seed=0, questions=3, chars=600, references=0):
    """Spring's analysis context: `questions` answers to `posting(seed)`, and that many references of each kind."""
    job = posting(seed)
    others = [posting(f"{seed} similar {rank}") for rank in range(references)]
    return {
        **_posting_fields(job),
        **{name: value for name, value in job.category.items() if name.endswith("Name")},
        "questions": [
            {
                "questionId": 11 + index,
                "question": QUESTIONS[index % len(QUESTIONS)],
                "answer": answer(f"{seed} {index}", chars, _trade(seed)),
                "charLimit": min(5000, max(1000, chars + 100)),
            }
            for index in range(questions)
        ],
        "corpusReferences": [
            {"corpusId": rank, "category": "JOB_POSTING", "title": other.title, "content": other.text, "rank": rank}
            for rank, other in enumerate(others[:3], 1)
        ],
        "similarJobPostings": [
            _posting_fields(other)
            | {"jobPostingId": rank, "postingName": other.title, "similarityRank": rank, "similarityScore": 0.8}
            for rank, other in enumerate(others[:3], 1)
        ],
        "fewShot": None,
    }


def _trade(seed):
    return random.Random(f"trade {seed}").randrange(len(TRADES))


def _posting_fields(job):
    return {
        "companyName": job.company,
        "jobTitle": job.job_title,
        "task": "\n".join(job.duties),
        "requirements": "\n".join(job.requirements),
        "preferredQualifications": "\n".join(job.preferences),
    }


def _lines(rng, trade, forms, count):
    lines = []
    while len(lines) < count:
        lines.append(_fill(rng, trade, rng.choice(forms), lines))
    return lines


def _fill(rng, trade, form, taken):
    """The form with the trade's words in it. A repeat is told apart by a team's number."""
    subject, tool = (rng.choice(words.split(",")) for words in trade[3:])
    words = {"tool": tool, "place": rng.choice(PLACES), "small": rng.randint(2, 8), "large": rng.randint(11, 79)}
    text = form.format(subject=subject, **words)
    return _fill(rng, (*trade[:3], f"{len(taken)}팀 {subject}", tool), form, ()) if text in taken else text
