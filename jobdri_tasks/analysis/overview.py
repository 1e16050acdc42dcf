"""Checks the overall reply against the letter, and brings it into line with the verdicts on sentences."""

import re
from collections import Counter

from jobdri_tasks.analysis import wording
from jobdri_tasks.analysis.filters import KEYWORD_UNITS, MOST_ITEMS, QUOTE_UNITS, TITLE_UNITS, KeywordRules, squeeze
from jobdri_tasks.analysis.letter import Letter
from jobdri_tasks.analysis.references import References
from jobdri_tasks.analysis.remarks import grounded
from jobdri_tasks.analysis.replies import OverallReply, Point
from jobdri_tasks.analysis.values import Analysis, Highlight, KeywordSource, MissingKeyword, SentenceAnalysis
from jobdri_tasks.text.facts import Source
from jobdri_tasks.text.segments import segment

_PLAIN_FEEDBACK = "총평을 작성하지 못했습니다. 항목별 점수와 문장별 분석을 참고해 주세요."
_ACCUSATION = re.compile(
    r"(?<!의견 )충돌(?![을이] [해조중생있])|모순|상충|불일치|어긋|엇갈"
    r"|(?:일치하|맞)지 않|서로 [다달]|다르게 [적쓰써서기]"
)


class Overview:
    def __init__(self, letter: Letter, references: References) -> None:
        self._letter, self._references = letter, references
        self._unconfirmed = False
        self.repaired, self.left_out = Counter[str](), Counter[str]()

    def analysis(self, reply: OverallReply, verdicts: list[SentenceAnalysis]) -> Analysis:
        self._unconfirmed = bool(reply.conflicts) and all(item.status != "fabricated" for item in verdicts)
        # Spring drops a criticised sentence that is also a strength. The verdict stays, since it carries a rewrite.
        criticised = [item for item in verdicts if item.status != "proven"]
        proven = [item for item in verdicts if item.status == "proven"]
        barred = {squeeze(item.sentence) for item in criticised}
        strengths = self._highlights("strength", reply.key_strengths, proven, barred)
        # Missing requirements, which quote the posting, come first.
        weak = sorted(reply.key_weaknesses, key=lambda point: point.quote > len(self._letter.posting))
        return Analysis(
            job_fit=reply.job_fit,
            impact=reply.impact,
            completeness=reply.completeness,
            feedback=self._feedback(reply.feedback),
            key_strengths=strengths,
            key_weaknesses=self._highlights("weakness", weak, criticised, {squeeze(item.quote) for item in strengths}),
            missing_keywords=self._keywords(reply.keywords),
            question_analyses=verdicts,
        )

    def _highlights(
        self, kind: str, points: list[Point], spares: list[SentenceAnalysis], barred: set[str]
    ) -> list[Highlight]:
        """The sound points. A verdict of the same tendency takes the place of each of the others."""
        due, kept = min(len(points), MOST_ITEMS), dict[str, Highlight]()

        def add(title: str, sentence: str) -> bool:
            quote = wording.opening(sentence, QUOTE_UNITS)
            key = squeeze(quote)
            if not title or len(kept) == due or key in kept or key in barred or squeeze(sentence) in barred:
                return False
            kept[key] = Highlight(title=wording.headline(title, TITLE_UNITS), quote=quote)
            return True

        for point in points:
            line, title = self._letter.lines.get(point.quote), self._sound(point.title)
            if line and (line.judged or (kind == "weakness" and not line.place)) and add(title, line.text):
                newest = next(reversed(kept.values()))
                self.repaired[kind] += (newest.title, newest.quote) != (point.title, line.text)
        for spare in spares if len(kept) < due else ():
            self.repaired[kind] += add(wording.one_line(spare.reason), spare.sentence)
        self.left_out[kind] += due - len(kept)
        return list(kept.values())

    def _keywords(self, offered: list[str]) -> list[MissingKeyword]:
        """The source of a keyword is looked up, so the model cannot name the wrong one."""
        context = self._letter.context
        rules, kept = KeywordRules(context), dict[str, MissingKeyword]()
        demanded = Source(context.task, context.requirements)
        for text in map(wording.one_line, offered):
            keyword = wording.opening(wording.without_false_credentials(text), KEYWORD_UNITS)
            sources = rules.sources(keyword)
            is_duty = "mainTask" in sources and text in context.task and text not in context.requirements
            # Spring asks for half of the words only, which would let `Kubernetes 운영` pass on `운영`.
            if sources and len(kept) < MOST_ITEMS and not self._references.unfit(text) and not demanded.lacks(text):
                source: KeywordSource = "qualification" if "qualification" in sources and not is_duty else "mainTask"
                kept.setdefault(squeeze(keyword), MissingKeyword(keyword=keyword, source=source))
                self.repaired["keyword"] += keyword != text
        self.left_out["keyword"] += min(len(offered), MOST_ITEMS) - len(kept)
        return list(kept.values())

    def _sound(self, offered: str) -> str:
        """The model's prose, without a charge of contradiction that no verdict bears out."""
        text = grounded(offered, self._references)
        if self._unconfirmed and _ACCUSATION.search(text):
            return " ".join(part.text for part in segment(text) if not _ACCUSATION.search(part.text))
        return text

    def _feedback(self, offered: str) -> str:
        feedback = self._sound(offered)
        self.repaired["feedback"] += feedback not in ("", wording.readable(offered))
        self.left_out["feedback"] += not feedback
        return feedback or _PLAIN_FEEDBACK
