"""Analyses a cover letter: one overall call beside one call for each answer, then checks and repairs."""

from collections import Counter

from jobdri_tasks.analysis.filters import MOST_ITEMS, surviving
from jobdri_tasks.analysis.letter import Letter, own_texts
from jobdri_tasks.analysis.overview import Overview
from jobdri_tasks.analysis.prompts import Prompts
from jobdri_tasks.analysis.references import References
from jobdri_tasks.analysis.values import Analysis, Context
from jobdri_tasks.analysis.verdicts import Sheet, differ
from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.llm.port import Checked, Model

REPAIR_ROUNDS = 2
_DECOMPOSED_CHARS = 3  # the most that one syllable takes before it is composed


def analyse(context: Context, model: Model, *, max_prompt_chars: int = 120_000) -> Checked[Analysis]:
    """An analysis that quotes only the sources and that Spring keeps whole. Raises `Failure`."""
    if sum(map(len, own_texts(context))) > _DECOMPOSED_CHARS * max_prompt_chars:
        raise Failure(Code.INPUT_TOO_LARGE)
    letter = Letter(context)
    if not letter.answers:
        raise Failure(Code.INPUT_NO_ANSWER)
    prompts = Prompts(letter)
    if prompts.least_chars > max_prompt_chars:
        raise Failure(Code.INPUT_TOO_LARGE)
    references = References(context, max_prompt_chars - prompts.least_chars)
    sheets = [sheet for answer in letter.answers if (sheet := Sheet(answer, letter, references)).due]

    each = [prompts.answer(sheet.answer, references.examples) for sheet in sheets]
    overall, *replies = model.ask(prompts.overall(references), *each)
    for sheet, reply in zip(sheets, replies, strict=True):
        sheet.take(reply)
    unplaced = sum(not _place_conflict(pair, letter, sheets) for pair in overall.conflicts[:MOST_ITEMS])
    _repair(sheets, prompts, model, max_prompt_chars)

    overview = Overview(letter, references)
    built = overview.analysis(overall, [item for sheet in sheets for item in sheet.finish()])
    # Every item was built to pass. Should one not, it is counted here and not lost unseen in Spring.
    result = Checked(surviving(built, context))
    result.left_out += Counter(conflict=unplaced, reference=references.left_out, filtered=int(result.value != built))
    parts: list[Overview | Sheet] = [overview, *sheets]
    for part in parts:
        result.repaired += part.repaired
        result.left_out += part.left_out
    return result


def _place_conflict(pair: list[int], letter: Letter, sheets: list[Sheet]) -> bool:
    """Hands a conflict to the answer that is to show it, if both statements exist and differ."""
    lines = [letter.lines[number] for number in pair if number in letter.lines]
    if len(pair) != 2 or len(lines) != 2 or not differ(*lines):
        return False
    if any(sheet.shows(*lines) for sheet in sheets):
        return True
    by_place = {sheet.answer.place: sheet for sheet in sheets}
    return any(line.judged and by_place[line.place].suspect(line, other) for line, other in (lines, lines[::-1]))


def _repair(sheets: list[Sheet], prompts: Prompts, model: Model, max_prompt_chars: int) -> None:
    for attempt in range(1, REPAIR_ROUNDS + 1):
        wanted = {
            sheet: prompts.repair(sheet.answer, asked, attempt) for sheet in sheets if (asked := sheet.requests())
        }
        fitting = {
            sheet: prompt
            for sheet, prompt in wanted.items()
            if len(prompt.instructions) + len(prompt.text) <= max_prompt_chars
        }
        if not fitting:
            return
        for sheet, reply in zip(fitting, model.ask(*fitting.values()), strict=True):
            sheet.take(reply)
