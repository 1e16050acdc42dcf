import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from jobdri_tasks.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
LETTER, POSTING = EXAMPLES / "letter.md", EXAMPLES / "posting.md"


@pytest.fixture
def shell(provider, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def shell(*arguments, key=provider.key):
        env = {"OPENAI_API_KEY": key, "OPENAI_BASE_URL": provider.url}
        return CliRunner().invoke(main, list(map(str, arguments)), env=env, color=True, catch_exceptions=False)

    return shell


def test_analyze_prints_json_and_writes_a_report(jobdri, provider, tmp_path):
    arguments = "analyze", str(LETTER), "--posting", str(POSTING), "--json", "--html", "report.html"
    done = jobdri(*arguments, OPENAI_API_KEY=provider.key, OPENAI_BASE_URL=provider.url)
    items = json.loads(done.stdout)["questionAnalyses"]
    assert {item["questionId"] for item in items} == {1, 2, 3}
    assert all(item["sentence"] in LETTER.read_text("utf-8") for item in items)
    assert (tmp_path / "report.html").read_text("utf-8").count("<mark") == len(items)
    assert "Analysing the letter" in done.stderr and "{" not in done.stderr
    assert "연봉 4,200만 원" in json.dumps(provider.requests, ensure_ascii=False)


def test_an_ingests_json_serves_as_the_posting(shell):
    assert "백엔드 개발" in shell("ingest", POSTING).stdout
    Path("posting.json").write_bytes(shell("ingest", POSTING, "--json").stdout_bytes)
    done = shell("analyze", LETTER, "--posting", "posting.json")
    assert done.exit_code == 0 and "가람페이" in done.stdout and "문항 3." in done.stdout


def test_the_model_sorts_a_posting_whose_headings_do_not(shell, provider):
    Path("p.txt").write_text("회사명: 가람페이\n직무: 백엔드 개발\n자격 요건\n- Java 개발 경험\n급여: 협의", "utf-8")
    done = shell("analyze", LETTER, "--posting", "p.txt")
    assert done.exit_code == 0 and "Reading the posting" in done.stderr
    overall = next(each for each in provider.requests if each["text"]["format"]["name"] == "OverallReply")
    assert all(words in json.dumps(overall, ensure_ascii=False) for words in ("Java 개발 경험", "급여: 협의"))


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_no_text_acts_on_the_terminal(shell, provider, flags):
    escapes = "\x1b]0;x\x07\x9b2J\u202e\x7f\ud800"
    answer = f"주문 조회를{escapes} 0.3초로 줄였습니다."
    Path("l.json").write_text(json.dumps([{"question": f"경험{escapes}", "answer": answer}]))
    provider.edit = lambda _, reply: reply | {"feedback": f"좋은 글입니다.{escapes[:-1]}"}
    done = shell("analyze", "l.json", "--posting", POSTING, "--html", "r.html", *flags)
    assert done.exit_code == 0 and "0.3초" in done.stdout
    assert not any(sign in done.output for sign in ("\x1b]", *"\x07\x9b\u202e\x7f"))


@pytest.mark.parametrize(
    ("html", "error"), [("no/report.html", "No such file or directory"), ("letter.md", "overwrite an input")]
)
def test_a_bad_report_path_is_found_before_the_model_is_paid(shell, provider, html, error):
    Path("letter.md").write_bytes(LETTER.read_bytes())
    done = shell("analyze", "letter.md", "--posting", POSTING, "--html", html)
    assert (done.exit_code, provider.requests) == (1, []) and error in done.stderr


def test_a_failure_is_one_line_and_leaves_no_report(shell):
    for key, cause in (("sk-wrong", "AI_RUNTIME_AUTH_KEY"), (None, "OPENAI_API_KEY must be set")):
        done = shell("analyze", LETTER, "--posting", POSTING, "--html", "r.html", key=key)
        assert done.exit_code != 0 and not done.stdout and cause in done.stderr.splitlines()[-1]
        assert not Path("r.html").exists()


def test_the_demo_labels_its_stand_in_and_uses_the_real_model_when_it_has_a_key(shell, provider):
    done = shell("demo", key=None)
    assert (done.exit_code, provider.requests) == (0, [])
    assert "STAND-IN" in done.stdout and "종합 점수" in done.stdout and "확신도" in done.stdout
    done = shell("demo")
    assert done.exit_code == 0 and provider.requests and "stand-in" not in done.stdout.lower()


def test_eval_reports_agreement_survival_and_cost(shell, provider):
    report = json.loads(shell("eval", "--limit", 2, "--model", "local-model", "--json").stdout)
    assert {request["model"] for request in provider.requests} == {"local-model"}
    assert report["agreement"]["scores"]["of"] == 6
    assert report["items"]["sent"] == report["items"]["survivingSpring"] > 0
    assert (report["postings"]["succeeded"], report["postings"]["usd"]) == (2, None)
    assert "per 1,000" in shell("eval", "--limit", 1).stdout


def test_eval_counts_nonsense_as_failures_and_stops_at_a_bad_key(shell, provider):
    done = shell("eval", "--jobs", 1, key="sk-wrong")
    assert done.exit_code == 1 and "AI_RUNTIME_AUTH_KEY" in done.stderr and len(provider.requests) <= 3
    provider.text = "글쎄요"
    done = shell("eval", "--limit", 1, "--json")
    report = json.loads(done.stdout)
    assert (done.exit_code, report["failures"]) == (1, {"AI_RESPONSE_PARSE_NOT_JSON": 2})
    assert report["agreement"]["scores"] == {"agreed": 0, "of": 3}
