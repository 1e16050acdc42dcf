"""The request bodies that Spring accepts. Written apart from the product's types, so that each checks the other."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

NotBlank = Annotated[str, Field(pattern=r"\S")]
Count = Annotated[int, Field(ge=0)]
Reason = Literal["RATE_LIMIT", "QUEUE_TIMEOUT", "OPENAI_TIMEOUT", "VALIDATION_ERROR", "INTERNAL_ERROR"]
Text = str | None


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Running(Body):
    workerId: NotBlank
    retryCount: Count
    submittedAt: AwareDatetime | None = None


class Failure(Body):
    errorMessage: NotBlank
    failureReason: Reason
    retryCount: Count
    workerId: NotBlank
    queueLatencyMillis: int | None = None


class Owner(Body):
    userId: int
    mockApplyId: int


class AnalysisContext(Owner):
    taskId: NotBlank


class Highlight(Body):
    title: Text = None
    quote: Text = None


class Keyword(Body):
    keyword: Text = None
    source: Text = None


class Sentence(Body):
    questionId: int | None = None
    sentence: Text = None
    status: Text = None
    reason: Text = None
    improvement: Text = None


class LlmResponse(Body):
    jobFit: int | None = None
    impact: int | None = None
    completeness: int | None = None
    feedback: Text = None
    keyStrengths: list[Highlight] | None = None
    keyWeaknesses: list[Highlight] | None = None
    missingKeywords: list[Keyword] | None = None
    questionAnalyses: list[Sentence] | None = None


class AnalysisResult(Owner):
    llmResponse: LlmResponse


class AnalysisComplete(AnalysisResult):
    workerId: NotBlank
    queueLatencyMillis: int | None = None


class PostingContext(Body):
    userId: int
    imageObjectKey: Text = None
    imageObjectKeys: list[str] | None = None


class PostingText(Body):
    postingName: Text = None
    companyName: Text = None
    jobTitle: Text = None
    task: Text = None
    requirements: Text = None
    preferredQualifications: Text = None


class Extracted(PostingText):
    rawText: Text = None
    confidence: float = 0
    requiredSkills: list[str] | None = None
    deadlineAt: Text = None


class Generated(PostingText):
    summary: Text = None


class Category(Body):
    detailClassificationId: int | None = None
    detailClassificationName: Text = None
    middleClassificationName: Text = None
    bigClassificationName: Text = None


class Candidate(Category):
    score: float = 0


class Classification(Category):
    reason: Text = None
    confidence: float = 0


class Steps(Body):
    extracted: Extracted | None = None
    candidates: list[Candidate] | None = None
    classification: Classification | None = None
    generated: Generated | None = None


class Finalize(Steps):
    taskId: NotBlank
    userId: int


class PostingResult(Body):
    userId: int
    result: Finalize


class IngestResponse(Steps):
    savedToDatabase: bool = False
    message: Text = None
    saved: dict | None = None


BODIES = {
    "running": Running,
    "retry": Failure,
    "failed": Failure,
    "analysis_context": AnalysisContext,
    "analysis_result": AnalysisResult,
    "analysis_complete": AnalysisComplete,
    "job_posting_context": PostingContext,
    "job_posting_candidates": Extracted,
    "job_posting_result": PostingResult,
    "job_posting_finalize": Finalize,
    "job_posting_complete": IngestResponse,
}
