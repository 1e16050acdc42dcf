"""What an applicant reads in place of the wire values, on a page and in a terminal alike."""

STATUSES = {"proven": "근거 충분", "mentioned": "근거 보완", "fabricated": "사실 충돌"}
SOURCES = {"mainTask": "주요 업무", "qualification": "자격 요건"}
SCORES = {"job_fit": "직무 적합도", "impact": "성과 구체성", "completeness": "완성도"}
