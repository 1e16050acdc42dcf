"""The job categories used where there is no Spring to offer candidates, and the search among them."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from pydantic import Field, ValidationError

from jobdri_tasks.postings.fields import items_of
from jobdri_tasks.postings.values import Candidate, Category, Extracted
from jobdri_tasks.text.clean import clean
from jobdri_tasks.text.files import read_text

_BUNDLED = Path(__file__).with_name("categories.json")
_CANDIDATES = 5
_ROLE_WEIGHT, _TITLE_WEIGHT = 5.0, 2.0
_SECTION_WEIGHTS = {"task": 2.0, "requirements": 1.0, "preferred_qualifications": 0.5}
_NAME_WEIGHT = 1.5  # a part of the category's own name, against a keyword's 1
_HINT_WEIGHT = 0.3  # a single word of that name, or of the groups above it
_HALF_SCORE_POINTS = 15.0
_IN_ANY_POSTING = {"관리", "운영", "개발", "기획", "지원", "시스템", "채용", "환경", "전략", "안내", "의사", "공정"}
_LATIN = re.compile(r"[a-z0-9][a-z0-9+#&]*")
_NAME_PARTS = re.compile(r"[·/,()]+")


class ListedCategory(Category):
    """A row of a category file. Its keywords are the words by which postings show that they belong to it."""

    keywords: list[str] = Field(default_factory=list)


def load_categories(path: Path | None = None) -> list[Category]:
    """The bundled categories, or those of a replacement file. `ValueError` names what is wrong with a bad one."""
    return list(_read(path) if path else _bundled())


def shortlist(extracted: Extracted, categories: Sequence[Category]) -> list[Candidate]:
    """The five categories whose words the posting uses most, best first. A score is a likeness from 0 to 1."""
    # The employer's name says what it sells, not what the hire will do.
    title = extracted.posting_name.replace(extracted.company_name, " ")
    texts = [(extracted.job_title, _ROLE_WEIGHT), (title, _TITLE_WEIGHT)]
    texts += [("\n".join(items_of(extracted, section)), weight) for section, weight in _SECTION_WEIGHTS.items()]
    fields = [(_searchable(text), weight) for text, weight in texts]
    terms = [_terms(each.detail_classification_name, _groups(each), _keywords(each)) for each in categories]
    shared_by = Counter(term for own in terms for term in own)
    # A word that many categories share tells them apart less.
    worth = {
        term: sum(weight for text, weight in fields if term in text) / count**0.5 for term, count in shared_by.items()
    }
    points = [sum(worth[term] * weight for term, weight in own.items()) for own in terms]
    best = sorted(zip(points, categories, strict=True), key=lambda pair: -pair[0])[:_CANDIDATES]
    return [
        Candidate(**each.model_dump(exclude={"keywords", "score"}), score=round(won / (won + _HALF_SCORE_POINTS), 3))
        for won, each in best
    ]


@cache
def _bundled() -> tuple[ListedCategory, ...]:
    return tuple(_read(_BUNDLED))


def _read(path: Path) -> list[ListedCategory]:
    try:
        rows = json.loads(clean(read_text(path)))
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is not JSON: {error.msg} at line {error.lineno}") from None
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply") from None
    if not isinstance(rows, list) or not rows:
        raise ValueError(f"{path} must hold a JSON array of at least one category")
    categories: dict[int, ListedCategory] = {}
    for number, row in enumerate(rows, 1):
        try:
            category = ListedCategory.model_validate(row)
        except ValidationError as error:
            fault = error.errors()[0]
            raise ValueError(": ".join([f"{path}, category {number}", *map(str, fault["loc"]), fault["msg"]])) from None
        if not category.detail_classification_name.strip():
            raise ValueError(f"{path}, category {number}: detailClassificationName is blank")
        if categories.setdefault(category.detail_classification_id, category) is not category:
            raise ValueError(f"{path}, category {number}: id {category.detail_classification_id} is used twice")
    return list(categories.values())


def _groups(category: Category) -> str:
    return f"{category.big_classification_name} {category.middle_classification_name}"


def _keywords(category: Category) -> tuple[str, ...]:
    return tuple(category.keywords) if isinstance(category, ListedCategory) else ()


@lru_cache(maxsize=4096)
def _terms(name: str, groups: str, keywords: tuple[str, ...]) -> dict[str, float]:
    """A category's words as they are searched for. Without keywords, it borrows those of a bundled namesake."""
    hints = _NAME_PARTS.sub(" ", f"{groups} {name}").split()
    if not keywords:
        own = _searchable(name)
        namesakes = (each for each in _bundled() if _searchable(each.keywords[0]) in own)
        keywords = tuple(keyword for each in namesakes for keyword in each.keywords)
    parts = [part for part in _NAME_PARTS.split(name) if part not in _IN_ANY_POSTING]
    weighted = [(hints, _HINT_WEIGHT), (keywords, 1.0), (parts, _NAME_WEIGHT)]
    return {term: weight for each, weight in weighted for word in each if len(term := _searchable(word)) > 1}


def _searchable(text: str) -> str:
    """Korean is matched anywhere and however it is spaced; a Latin word only whole, so it gets a mark at each end."""
    return _LATIN.sub(r"|\g<0>|", text.lower()).replace(" ", "").replace(".", "").replace("-", "")
