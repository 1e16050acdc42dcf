"""A small letter, and a model whose replies a test dictates."""

import re

from jobdri_tasks.analysis.filters import surviving
from jobdri_tasks.analysis.pipeline import analyse
from jobdri_tasks.analysis.replies import OverallReply
from jobdri_tasks.analysis.values import Context

DUTY = "물류 센터의 재고 정확도 관리"
NEED = "협력사 단가 협상 경험이 있는 분"
DEED = "동료 세 명과 실사 절차를 바꿔 손실을 3천만 원 줄였습니다."
BOAST = "저는 책임감이 강한 사람입니다."
PERIOD = "창고 인턴으로 6개월 동안 일했습니다."
OTHER_PERIOD = "창고 인턴을 1년 동안 했습니다."
FIRST = f"[숫자로 일하는 사람]\n{DEED} {BOAST} {PERIOD}"
REASON = "본인이 한 일과 결과를 기준으로 보았습니다."
REWRITE = "저는 실사 절차를 끝까지 고쳐 낼 만큼 책임을 다하는 사람입니다."
FEEDBACK = "실사 경험은 설득력이 있으나 협상 경험이 보이지 않습니다."


def letter(*answers, **fields):
    questions = [
        {"questionId": 70 + place, "question": "직무 경험을 적어 주십시오.", "answer": answer}
        for place, answer in enumerate(answers or [FIRST], 1)
    ]
    posting = {"companyName": "한빛물류", "jobTitle": "물류 관리", "task": DUTY, "requirements": NEED}
    return Context.model_validate({**posting, "questions": questions, **fields})


def verdict(sentence, status="mentioned", **fields):
    rewrite = None if status == "proven" else REWRITE
    return {"sentence": sentence, "status": status, "reason": REASON, "improvement": rewrite, **fields}


def usual(**boast):
    return [verdict(DEED, "proven"), verdict(BOAST, **boast), verdict(PERIOD, "proven")]


class Scripted:
    """Sentences in a script stand for their line numbers. Like the real model, it answers an equal prompt once."""

    def __init__(self, verdicts=None, repairs=(), **overall):
        self.verdicts, self.repairs, self.overall = usual() if verdicts is None else verdicts, list(repairs), overall
        self.stored = {}

    def ask(self, *prompts):
        for prompt in prompts:
            if prompt not in self.stored:
                self.stored[prompt] = self._reply(prompt)
        return [self.stored[prompt] for prompt in prompts]

    def asked(self, operation):
        return [prompt for prompt in self.stored if prompt.operation == operation]

    def _reply(self, prompt):
        numbers = {text: int(number) for number, text in re.findall(r"^\[(\d+)\] (.*)", prompt.text, re.MULTILINE)}

        def pointed(item):
            keys = item.keys() & {"sentence", "against", "quote"}
            return item | {key: numbers.get(item[key], item[key]) for key in keys}

        if prompt.reply is OverallReply:
            reply = {"jobFit": 72, "impact": 65, "completeness": 80, "feedback": FEEDBACK} | self.overall
            for name in ("keyStrengths", "keyWeaknesses"):
                reply[name] = [pointed({"quote": quote, "title": title}) for quote, title in reply.get(name, [])]
            reply["conflicts"] = [[numbers.get(line, line) for line in pair] for pair in reply.get("conflicts", [])]
            return OverallReply.model_validate(reply)
        items = self.verdicts
        if prompt.operation == "analysis-recovery":
            if not self.repairs:
                return None
            items = self.repairs.pop(0)
        here = [item for item in items if item["sentence"] in numbers or isinstance(item["sentence"], int)]
        return prompt.reply.model_validate({"questionAnalyses": [pointed(item) for item in here]})


def run(model, context=None, **options):
    context = context or letter()
    checked = analyse(context, model, **options)
    assert surviving(checked.value, context) == checked.value
    assert not checked.left_out["filtered"]
    return checked


def on(checked, sentence):
    return next(item for item in checked.value.question_analyses if item.sentence == sentence)
