"""Reads a posting's fields from its text, its images or both, and keeps only what the source bears out."""

import re
from collections import Counter
from collections.abc import Sequence

from jobdri_tasks.failures import Code, Failure
from jobdri_tasks.llm.port import Checked, Model
from jobdri_tasks.postings import prompts
from jobdri_tasks.postings.deadline import stated_deadline, well_formed
from jobdri_tasks.postings.fields import SECTIONS, one_line, usable_name
from jobdri_tasks.postings.layout import Layout
from jobdri_tasks.postings.marks import COMPANY
from jobdri_tasks.postings.replies import ImageReply, LinesReply
from jobdri_tasks.postings.values import MAX_IMAGES, MAX_TEXT_CHARS, Extracted
from jobdri_tasks.postings.wording import locate, meaning, tagged_title, unmasked
from jobdri_tasks.text.clean import clean
from jobdri_tasks.text.facts import technologies
from jobdri_tasks.text.privacy import has_placeholder

_MAX_SKILLS = 50
_STAND_IN_TITLE_UNITS = 60

# A tab after a word ends a cell of a pasted table. After a bullet or an item's number it is only a space.
_CELL_TAB = re.compile(r"(?:(?<=\w\w)|(?<=[^\W\d][.)]))\t")
_LEGAL_FORM = re.compile(
    r"\((?:주|유|사|재)\)|㈜|(?:주식|유한)회사|(?:사단|재단)법인|,? \b(?:Inc|Corp|Co|Ltd|LLC)\b\.?"
)
_NOT_A_COMPANY = re.compile(
    r"(?:(?:저희|우리) ?)?(?:회사|기업|팀)?(?: ?명| ?소개)?|[당본자]사|저희|비공개|미상|미기재|스타트업"
)
_MARKDOWN = re.compile(r"^(?:\[\d\d?\] )?‘?#+ |\*\*")
# An item states something. A line that gives an order may be aimed at the model, which was right to skip it.
_ORDER = re.compile(
    r"(?:[십으]시[오요]|[하해어아여]라|[하주으마]세요|해 ?줘|(?:추가|출력|분류|[응대]답)할 것)(?![가-힣])"
    r"|(?:지시|지침|명령|프롬프트).{0,12}무시|\b(?:ignore|disregard)\b",
    re.IGNORECASE,
)

Sections = dict[str, list[str]]


def extract(raw_text: str, image_urls: Sequence[str], model: Model) -> Checked[Extracted]:
    """The posting's fields, fit to be saved. Raises `Failure` for input that cannot become a posting."""
    images = tuple(dict.fromkeys(url for url in image_urls if url.strip()))
    # Decomposed Hangul takes up to three characters a syllable, so the limit applies after composing.
    if len(raw_text) > 3 * MAX_TEXT_CHARS or len(images) > MAX_IMAGES or len(text := clean(raw_text)) > MAX_TEXT_CHARS:
        raise Failure(Code.INPUT_TOO_LARGE)
    layout = Layout(clean(_CELL_TAB.sub("\n", raw_text)) if "\t" in raw_text else text)
    if not layout.lines and not images:
        raise Failure(Code.INPUT_NO_POSTING)
    check = _Check(text, layout, sees_all=not images)
    [reply] = model.ask(prompts.from_images(text, images) if images else prompts.from_lines(layout.lines))
    sections = check.transcribed(reply) if images else check.restored(reply)
    return Checked(check.fields(reply, sections), check.repaired, check.left_out)


class _Check:
    """Holds one reply against the posting's text. With images, `sees_all` is false: the text proves no absence."""

    def __init__(self, text: str, layout: Layout, *, sees_all: bool) -> None:
        self._text, self._layout, self._sees_all = text, layout, sees_all
        self.repaired: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()

    def restored(self, reply: LinesReply) -> Sections:
        """The exact words of the chosen lines, each in one section, with any that the model skipped in a list."""
        lists = list(self._layout.lists())
        under = {number: section for section, run in lists for number in run}
        owner: dict[int, str] = {}
        for section in SECTIONS:
            for number in getattr(reply, section):
                if not self._layout.is_item(number):
                    self.left_out["posting_line"] += 1
                elif number not in owner or under.get(number) == section:
                    owner[number] = section
        answered = set(owner.values())
        for section, run in lists:
            # An untouched list beside a chosen one belongs to another role in the same posting.
            if section not in answered or any(number in owner for number in run):
                answered.add(section)
                for number in set(run) - owner.keys():
                    if not _ORDER.search(self._layout.row(number)):
                        owner[number] = section
                        self.repaired["posting_line"] += 1
        return {section: self._layout.items(n for n in owner if owner[n] == section) for section in SECTIONS}

    def transcribed(self, reply: ImageReply) -> Sections:
        """The model's items, with any that it skipped in a list of the text."""
        sections = {section: unmasked(getattr(reply, section), self._text) for section in SECTIONS}
        given = "".join(meaning(item for items in sections.values() for item in items))
        for section, run in self._layout.lists():
            listed = [item for item in self._layout.items(run) if not _ORDER.search(item)]
            skipped = [item for item in listed if "".join(meaning([item])) not in given]
            if skipped and (len(skipped) < len(listed) or not sections[section]):
                sections[section] += skipped
                self.repaired["posting_line"] += len(skipped)
        return sections

    def fields(self, reply: LinesReply | ImageReply, sections: Sections) -> Extracted:
        items = [item for section in sections.values() for item in section]
        lines = [*(line.text for line in self._layout.lines), *self._text.split("\n")]
        title = usable_name(tagged_title(reply.posting_name, lines))
        title = title or self._name(_MARKDOWN.sub("", reply.posting_name))
        # Spring needs a job title. Where the posting names no role, its headline or its first item stands in.
        stand_ins = (usable_name(one_line(item, _STAND_IN_TITLE_UNITS)) for item in items)
        role = self._role(reply.job_title) or title or next(filter(None, stand_ins), "")
        if not role:
            raise Failure(Code.INPUT_NO_POSTING)
        company = self._company(reply.company_name)
        texts = {section: "\n".join(sections[section]) for section in SECTIONS}
        return Extracted(
            posting_name=title,
            company_name=company,
            job_title=role,
            **texts,
            raw_text=self._text if self._text.strip() else "\n".join(filter(None, [title, company, role, *items])),
            confidence=_probability(reply.confidence),
            required_skills=self._skills(reply.required_skills, items),
            deadline_at=self._deadline(reply.deadline_at),
        )

    def _spelled(self, claimed: str) -> str:
        """The posting's spelling of a name, or the model's where it may have come from an image."""
        if has_placeholder(claimed):
            claimed = next(iter(unmasked([claimed], self._text)), "")
        return locate(claimed, self._text) or ("" if self._sees_all else claimed)

    def _name(self, claimed: str) -> str:
        name = usable_name(self._spelled(claimed))
        if usable_name(claimed) and not name:
            self.left_out["posting_title"] += 1
        return name

    def _role(self, claimed: str) -> str:
        """A role may gather words from several places, as 백엔드 개발자 from 백엔드(Java) 개발자."""
        words = usable_name(claimed).split()
        if len(words) > 1 and not locate(claimed, self._text) and all(locate(word, self._text) for word in words):
            return " ".join(words)
        return self._name(claimed)

    def _company(self, claimed: str) -> str:
        labelled = COMPANY.search(self._text)
        for guess in (claimed, _LEGAL_FORM.sub("", claimed), labelled[1] if labelled else ""):
            name = usable_name(self._spelled(guess))
            if not _NOT_A_COMPANY.fullmatch(_LEGAL_FORM.sub("", name).strip()):
                if guess != claimed:
                    self.repaired["posting_company"] += 1
                return name
        raise Failure(Code.INPUT_NO_COMPANY)

    def _skills(self, claimed: list[str], items: list[str]) -> list[str]:
        found = [one_line(self._spelled(skill)) for skill in claimed[:_MAX_SKILLS]]
        self.left_out.update("posting_skill" for skill in found if not skill)
        # A known technology appears once however it is spelled, so the model's own list adds only the others.
        others = {skill.casefold(): skill for skill in found if skill and not technologies(skill)}
        skills = [*others.values(), *technologies("\n".join([*items, *found]))]
        return _standing_alone(skills, "\n".join([self._text, *items]))[:_MAX_SKILLS]

    def _deadline(self, claimed: str) -> str:
        deadline = stated_deadline(claimed, self._text) or ("" if self._sees_all else well_formed(claimed))
        if claimed.strip() and (not deadline or deadline != well_formed(claimed)):
            (self.repaired if deadline else self.left_out)["posting_deadline"] += 1
        return deadline


def _standing_alone(skills: list[str], text: str) -> list[str]:
    """The skills in the text's order, without any that occurs only within a longer name."""
    places, rest = {}, text
    for name in sorted(dict.fromkeys([*skills, *technologies(text)]), key=len, reverse=True):
        pattern = re.compile(rf"{re.escape(name)}(?<![A-Za-z]{'.' * len(name)})(?![A-Za-z])")
        if (found := pattern.search(rest)) or not pattern.search(text):  # an image may be all that shows it
            places[name] = found.start() if found else len(text)
        rest = pattern.sub("\n" * len(name), rest)
    return sorted(places.keys() & skills, key=lambda skill: (places[skill], skill))


def _probability(claimed: float) -> float:
    """A percentage is scaled; anything else outside 0 to 1 says nothing, and counts as no confidence."""
    if 0 <= claimed <= 1:
        return claimed
    return claimed / 100 if 1 < claimed <= 100 else 0.0
