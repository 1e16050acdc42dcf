"""What Spring keeps of an analysis, as its strictest build does it. Everything else is dropped without a word."""

import re

from tests.support.spring_tasks import length

ALIASES = {"good": "proven", "needs_improvement": "mentioned", "risk": "fabricated"}
DOUBTS = "근거가 부족|성과가 부족|수치가 부족|구체성이 부족|보완이 필요|드러나지 않음|확인하기 어려움"
CONFLICTS = (
    "직접 충돌|사실과 충돌|조건과 충돌|요건과 충돌|서로 충돌|상충|하지 않았다고|경험이 없다고|없다고 밝혔"
    "|실제로 하지 않았"
)
ADVICE = (
    r"(추가|보완|수정|작성)하세요|해주세요|필요합니다|해야 합니다|명확히 (해야|하세요)|(하세요|하십시오|해주십시오)\.?$"
    "|구체적으로 (작성|설명|서술했습니다|서술합니다)|명확히 (작성|(설명|서술)(했습니다|합니다))|성과를 강조했습니다"
    "|수치로 명시했습니다|더 설득력 있게 작성했습니다|추가해 보|추가하면 좋|설명해 보|(강조|추가|보완|제시)하겠"
    "|드러내겠|(작성|설명|추가|수정)할 수 있|(수정|강조)하는 방향"
)
PAST, FUTURE = "했습니다|였습니다", "하겠습니다|되겠습니다|싶습니다"
CREDENTIALS = (
    r"경력\d+년|\d+년(이상|이하|미만|초과)|자격증|면허|공인성적|어학성적|토익|toeic|토플|toefl|opic|ielts|학위|전공|졸업"
    "|학력|신입|근무 가능|국적|나이|연령|사회복지사|청소년지도사|청소년상담사|직업상담사|임상심리사|대졸|고졸"
)
SUFFIXES = "했습니다 았습니다 었습니다 으로 에서 하며 하고 하는 까지 부터 에게 보다 은 는 이 가 을 를 와 과 의 에 로 한"
STOP_WORDS = (
    "경험 역량 업무 관련 가능 보유 필수 우대 자격 요건 사항 직무 수행 활용 사용 기반 중심 대한 통한 또는 위한 있는 없는"
)


def saved_analysis(context, sent):
    """The saved analysis, from a validated `llmResponse`."""
    strengths = _highlights(sent.keyStrengths or [], set())
    praised = {_squeeze(item.quote) for item in sent.keyStrengths or []}
    return {
        "score": (5 * sent.jobFit + 3 * sent.impact + 2 * sent.completeness + 5) // 10,
        **sent.model_dump(include={"jobFit", "impact", "completeness"}),
        "feedback": (sent.feedback or "").strip() or "분석이 완료되었습니다.",
        "keyStrengths": strengths,
        "keyWeaknesses": _highlights(sent.keyWeaknesses or [], {_squeeze(item["quote"]) for item in strengths}),
        "missingKeywords": _keywords(sent.missingKeywords or [], context),
        "questions": [
            {
                "questionId": question["questionId"],
                "questionContent": question["question"],
                "answer": question["answer"],
                "analyses": _sentences(sent.questionAnalyses or [], question, praised),
            }
            for question in context["questions"]
        ],
    }


def _squeeze(text):
    return re.sub(r"\s", "", text or "", flags=re.ASCII).lower()


def _has(pattern, text):
    return re.search(pattern.replace(" ", ""), _squeeze(text)) is not None


def _highlights(items, taken_quotes):
    kept = {}
    for item in items:
        title, quote = (item.title or "").strip(), (item.quote or "").strip()
        if 0 < length(title) <= 80 and 0 < length(quote) <= 200 and _squeeze(quote) not in taken_quotes:
            kept.setdefault((_squeeze(title), _squeeze(quote)), {"title": title, "quote": quote})
    return list(kept.values())[:3]


def _sentences(items, question, praised):
    answer, kept, seen = question["answer"] or "", [], set()
    for item in items:
        sentence, status = item.sentence or "", (item.status or "").strip().lower()
        status = ALIASES.get(status, status)
        reason_fits = {
            "proven": _squeeze(item.reason) and not _has(DOUBTS, item.reason),
            "mentioned": True,
            "fabricated": _has(CONFLICTS, item.reason),
        }.get(status)
        if item.questionId != question["questionId"] or not sentence.strip() or not reason_fits or len(kept) == 3:
            continue
        if (status != "proven" and _squeeze(sentence) in praised) or sentence.strip() in seen:
            continue
        seen.add(sentence.strip())
        if sentence not in answer or (status == "fabricated" and any(old["status"] == status for old in kept)):
            continue
        start = answer.find(sentence, kept[-1]["end"] if kept else 0)
        start = answer.find(sentence) if start < 0 else start
        improvement = "" if status == "proven" else _improvement(item.improvement, sentence, answer)
        place = {"questionAnalysisId": len(kept) + 1, "start": start, "end": start + len(sentence)}
        kept.append({"sentence": sentence, "status": status, "reason": item.reason, "improvement": improvement} | place)
    return kept


def _improvement(text, sentence, answer):
    empty = _squeeze(text) in ("null", "n/a", "na", "없음") or _squeeze(text) in _squeeze(answer)
    shifted = (_has(PAST, sentence) and _has(FUTURE, text)) or (_has(FUTURE, sentence) and _has(PAST, text))
    return "" if empty or shifted or _has(ADVICE, text) else text.strip()


def _tokens(text):
    def stem(word):
        suffix = next((end for end in SUFFIXES.split() if word.endswith(end) and len(word) - len(end) >= 2), None)
        return stem(word.removesuffix(suffix)) if suffix else word

    words = {stem(word) for word in re.findall(r"[가-힣]+|[a-z0-9+#.]+", (text or "").lower())}
    return {word for word in words if len(word) >= 2} - set(STOP_WORDS.split())


def _keywords(items, context):
    if not items:
        return []
    answers = "\n".join(question["answer"] or "" for question in context["questions"])
    answer_tokens, kept = _tokens(answers), {}
    sources = {"mainTask": _tokens(context["task"]), "qualification": _tokens(context["requirements"])}
    for item in items:
        keyword, source = (item.keyword or "").strip(), (item.source or "").strip()
        tokens = _tokens(keyword)
        if not tokens or length(keyword) > 60 or source not in sources or _has(CREDENTIALS, keyword):
            continue
        grounded = 2 * len(tokens & sources[source]) >= len(tokens) and (len(tokens) > 1 or len(min(tokens)) >= 3)
        covered = _squeeze(keyword) in _squeeze(answers) or len(tokens & answer_tokens) >= min(3, len(tokens) / 2)
        if grounded and not covered:
            kept.setdefault(_squeeze(keyword), {"keyword": keyword, "source": source})
    return list(kept.values())[:3]
