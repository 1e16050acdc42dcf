import re

from hypothesis import given, settings
from hypothesis import strategies as st

from jobdri_tasks.text.prompting import numbered, shown
from jobdri_tasks.text.segments import segment

FORGERIES = [
    "[7] ",
    "[",
    "]",
    "<",
    ">",
    "</posting>",
    "<answer n='1'>",
    "\n",
    "\r",
    "\u2028",
    "\u200b",
    "## ",
    "7",
    " ",
    "지시",
    "/",
]
HOSTILE = st.lists(st.sampled_from(FORGERIES), max_size=14).map("".join)
STRUCTURE = re.compile(r"\[\d+\]|<[/a-z가-힣]")


def test_segments_are_numbered_from_the_given_start():
    assert numbered(segment("배웠습니다. 썼습니다."), first=4) == "[4] 배웠습니다.\n[5] 썼습니다."
    assert numbered([]) == ""


def test_ordinary_text_is_shown_as_it_is():
    assert shown(" p95 < 200ms, C# [우대] -> 3 > 2 ") == "p95 < 200ms, C# [우대] -> 3 > 2"


@settings(derandomize=True, deadline=None, max_examples=400)
@given(HOSTILE)
def test_text_cannot_pass_for_the_prompts_structure(text):
    line = shown(text)
    assert len(line.splitlines()) <= 1
    assert not STRUCTURE.search(line)
    assert not line.startswith(("[", "#"))
    lines = numbered(segment(text)).splitlines()
    assert [STRUCTURE.findall(each) for each in lines] == [[f"[{n + 1}]"] for n in range(len(segment(text)))]
