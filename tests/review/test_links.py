import shutil
import time

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from jobdri_tasks.db.database import metadata
from jobdri_tasks.review.tables import tasks
from tests.review.client import REVISED, analysis, refusal

MARKUP = '</textarea><script>document.title="x"</script><img src=x>'


def test_a_replay_gives_the_same_link_though_no_table_holds_it(api, site):
    path = api.task(None, "approve")
    first, again = (api.ok("POST", f"{path}/worker-link", {"expiresInHours": 2}, key="k") for _ in range(2))
    assert first == again and requests.get(first["url"]).ok
    stored = str([site.db.execute(table.select()) for table in metadata.tables.values()])
    token = first["url"].rpartition("/")[2]
    assert len(token) == 44 and token not in stored and api.key not in stored and first["linkId"] in stored
    other = api.colleague("admin").post(f"{path}/worker-link", {"expiresInHours": 2}, key="k")
    assert refusal(other) == (409, "IDEMPOTENCY_CONFLICT")


def test_an_expired_link_shows_no_feedback_and_hands_the_answer_back(api, site):
    path = api.task(None, "approve")
    url = api.link(path)
    site.db.execute(tasks.update().filter_by(id=path.removeprefix("/tasks/")).values(link_expires_at=time.time()))
    late = requests.post(url, data={"answer": REVISED})
    assert late.status_code == requests.get(url).status_code == 410
    assert REVISED in late.text and api.get(path)["question"] not in late.text and not api.get(path)["evidence"]
    for hours in (0, -1, 721):
        assert refusal(api.post(f"{path}/worker-link", {"expiresInHours": hours}))[0] == 422


@pytest.mark.parametrize("ending", ["complete", "cancel"])
def test_a_link_ends_with_its_task(api, ending):
    path = api.task(None, "approve", "evidence")
    url = api.link(path)
    api.ok("POST", f"{path}/{ending}")
    assert requests.get(url).status_code == requests.post(url, data={"answer": "늦은 답변"}).status_code == 404


def test_the_page_is_private_and_takes_a_repeated_answer_once(api):
    path = api.task(None, "approve")
    api.ok("PATCH", path, {"title": "내부 메모"})
    url = api.link(path)
    page = requests.get(url)
    assert (page.headers["Cache-Control"], page.headers["Referrer-Policy"]) == ("no-store", "no-referrer")
    assert "default-src 'none'" in page.headers["Content-Security-Policy"] and "내부 메모" not in page.text
    sent = [requests.post(url, data=data).status_code for data in ("answer=+", "answer=%FF", *["answer=a%00b"] * 2)]
    assert sent == [422, 400, 200, 200]
    assert [each["answer"] for each in api.items(f"{path}/evidence")] == ["ab"]


@pytest.mark.parametrize("_site", ["sqlite"], indirect=True)
def test_an_applicant_revises_an_answer_on_a_phone(api, tmp_path):
    path = api.task(analysis(charLimit=400, question=f"지원 동기를 써 주세요. {MARKUP}"))
    api.ok("PATCH", path, {"dueDate": "2031-03-02"})
    task = api.ok("POST", f"{path}/approve")
    url, loaded = api.link(path), []
    exactly_full = "\n".join([MARKUP, *["가나다라"] * 100])[:399] + "."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True)
        page.on("request", lambda request: loaded.append(request.url.partition("#")[0]))
        page.goto(url)
        page.screenshot(path=tmp_path / "page.png", full_page=True)
        assert page.evaluate("[document.documentElement.lang, document.documentElement.scrollWidth]") == ["ko", 360]
        assert page.locator("mark").all_inner_texts() == [item["sentence"] for item in task["items"]]
        assert page.get_by_text("2031년 3월 2일").is_visible()
        field, button = page.get_by_label("고쳐 쓴 답변"), page.get_by_role("button", name="답변 제출")
        assert field.input_value() == task["answer"]

        page.locator("mark").first.click()
        field.fill(exactly_full + "!")
        button.click()
        expect(page.get_by_role("alert")).to_be_in_viewport(timeout=30_000)
        assert "1자를 줄여 주세요" in page.get_by_role("alert").inner_text()
        assert field.input_value() == exactly_full + "!" and page.locator("script, img").count() == 0

        field.fill(exactly_full)
        button.click()
        expect(page.get_by_role("status")).to_be_in_viewport(timeout=30_000)
        assert "답변을 제출했습니다" in page.get_by_role("status").inner_text()
        browser.close()
    assert set(loaded) == {url}
    [evidence] = api.ok("POST", f"{path}/complete")["evidence"]
    assert (evidence["answer"], evidence["characters"], evidence["actorType"]) == (exactly_full, 400, "APPLICANT")
