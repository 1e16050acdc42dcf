"""The prompts of an analysis. Whatever changes least comes first, for the provider's prefix cache."""

from collections.abc import Iterable
from dataclasses import replace
from importlib.resources import files

from jobdri_tasks.analysis.letter import Answer, Letter, Line
from jobdri_tasks.analysis.references import References
from jobdri_tasks.analysis.replies import AnswerReply, OverallReply
from jobdri_tasks.llm.port import Need, Prompt
from jobdri_tasks.text.prompting import shown

OVERALL_INSTRUCTIONS = files(__package__).joinpath("overall.txt").read_text("utf-8")
ANSWER_INSTRUCTIONS = files(__package__).joinpath("answer.txt").read_text("utf-8")

# A cap only stops a runaway reply, and a reply that meets it fails the run. These are about five times the usual.
_OVERALL_TOKENS, _ANSWER_TOKENS = 2000, 1600
_REWRITE_TOKENS = 6000  # the most that is added for rewriting long sentences, at a token a character
_TEMPERATURE, _REPAIR_TEMPERATURE = 0.2, 0.1


def _rows(lines: Iterable[Line], first: int) -> str:
    return "".join([f"[{number}] {line.shown}\n" for number, line in enumerate(lines, first)])


def _answer(answer: Answer, first: int, label: str) -> str:
    return f"<answer>\n{label}: {answer.shown_question}\n{_rows(answer.lines, first)}</answer>\n"


class Prompts:
    def __init__(self, letter: Letter) -> None:
        context, first = letter.context, 1
        self._posting = f"<posting>\n회사: {shown(context.company_name)}\n직무: {shown(context.job_title)}\n"
        for name, lines in letter.sections.items():
            self._posting += f"# {name}\n{_rows(lines, first)}" if lines else ""
            first += len(lines)
        self._posting += "</posting>\n"
        self._first_of_answer = first
        names = (
            context.big_classification_name,
            context.middle_classification_name,
            context.detail_classification_name,
        )
        category = shown(" / ".join(filter(None, names)))
        self._answers = f"<category>{category}</category>\n" if category else ""
        for answer in letter.answers:
            self._answers += _answer(answer, first, f"{answer.place}번 문항")
            first += len(answer.lines)

    @property
    def least_chars(self) -> int:
        """The size of the largest prompt, without any reference."""
        return max(len(OVERALL_INSTRUCTIONS), len(ANSWER_INSTRUCTIONS)) + len(self._posting) + len(self._answers)

    def overall(self, references: References) -> Prompt[OverallReply]:
        text = references.examples + self._posting + references.background + self._answers
        return Prompt("analysis-final", OVERALL_INSTRUCTIONS, text, OverallReply, _OVERALL_TOKENS, _TEMPERATURE)

    def answer(self, answer: Answer, examples: str = "") -> Prompt[AnswerReply]:
        """Holds nothing of the other answers, so that it is the same prompt when one of them is edited."""
        text = examples + self._posting + _answer(answer, self._first_of_answer, "문항")
        longest = sorted(len(line.shown) for line in answer.lines)[-3:]
        cap = _ANSWER_TOKENS + min(sum(longest), _REWRITE_TOKENS)
        return Prompt("analysis-final", ANSWER_INSTRUCTIONS, text, AnswerReply, cap, _TEMPERATURE)

    def repair(self, answer: Answer, requests: list[str], attempt: int) -> Prompt[AnswerReply]:
        """Names its attempt, since an equal prompt would get the stored reply again. It has no examples to copy."""
        first = self.answer(answer)
        review = "\n".join([f"<review>\n{attempt}차 재검토입니다.", *(f"- {text}" for text in requests), "</review>\n"])
        return replace(
            first,
            operation="analysis-recovery",
            text=first.text + review,
            temperature=_REPAIR_TEMPERATURE,
            need=Need.OPTIONAL,
        )
