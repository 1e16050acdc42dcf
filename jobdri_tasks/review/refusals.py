"""Why a request is refused."""

from typing import Any


class Refusal(Exception):
    """Its `detail` goes to the client, so it names the cause and never quotes the input."""

    def __init__(self, status: int, code: str, detail: str, **members: Any) -> None:
        super().__init__(code)
        self.status, self.code, self.detail, self.members = status, code, detail, members


def not_found(what: str) -> Refusal:
    """Also for what belongs to another company, so that the two cannot be told apart."""
    return Refusal(404, "NOT_FOUND", f"There is no such {what}.")


def invalid(*errors: tuple[str, str]) -> Refusal:
    """Each error is a field and what is wrong with it."""
    detail = "; ".join(f"{field}: {message}" for field, message in errors)
    listed = [{"field": field, "message": message} for field, message in errors]
    return Refusal(422, "VALIDATION_FAILED", detail, errors=listed)


def forbidden_transition(detail: str, kind: str = "NOT_ALLOWED") -> Refusal:
    return Refusal(409, f"WORKFLOW_TRANSITION_{kind}", detail)


def check_version(expected: int | None, current: int) -> None:
    if expected is not None and expected != current:
        detail = f"expectedVersion is stale: the version is now {current}."
        raise Refusal(409, "CONCURRENT_MODIFICATION", detail, currentVersion=current)
