"""A letter file: JSON, or text with a heading per question."""

from pathlib import Path
from typing import Any

from jobdri_tasks.analysis.values import Context
from jobdri_tasks.documents.outline import questions_of
from jobdri_tasks.documents.source import DocumentError, checked, is_json, naming, parse_json, text_of, typed

MAX_QUESTIONS = 5


def read_letter(path: Path) -> Context:
    """The letter. Its posting is empty unless the file is a whole Spring context."""
    with naming(path):
        text = text_of(path)
        return _letter(parse_json(text) if is_json(path, text) else questions_of(typed(text)))


def _letter(data: Any) -> Context:
    fields = data if isinstance(data, dict) else {"questions": data}
    questions = fields.get("questions")
    if not isinstance(questions, list) or not questions:
        raise DocumentError('expected a list of {"question": ..., "answer": ...}, alone or under "questions"')
    if len(questions) > MAX_QUESTIONS:
        raise DocumentError(f"found {len(questions)} questions, and one analysis takes at most {MAX_QUESTIONS}")
    for number, item in enumerate(questions, 1):
        # A misspelt key would otherwise pass for an unanswered question.
        if not isinstance(item, dict) or not {"question", "answer"} <= item.keys():
            raise DocumentError(f'question {number} needs the keys "question" and "answer"')
        if item.get("questionId") is None:
            item["questionId"] = item.get("question_id", number)

    context = checked(Context, fields)
    if len({question.question_id for question in context.questions}) < len(questions):
        raise DocumentError("two questions have the same questionId")
    if any(question.char_limit is not None and question.char_limit < 1 for question in context.questions):
        raise DocumentError("a question's length limit must be at least 1")
    if not any(question.answer.strip() for question in context.questions):
        raise DocumentError("no question has an answer")
    return context
