"""What went wrong, in fixed words: a library's own message may hold an address or a value."""

from collections.abc import Mapping

from jobdri_tasks.failures import Code

# Besides the codes that end a run, those that make one wait, and the one that keeps a message from becoming one.
CAUSES = {code.name: code.cause for code in Code} | {
    "SPRING_UNREACHABLE": "Spring is not answering at SPRING_API_BASE_URL",
    "SPRING_KEY_REFUSED": "Spring refused APP_WORKER_INTERNAL_API_KEY",
    "SPRING_BUSY": "every call to Spring that SPRING_MAX_IN_FLIGHT allows was in use",
    "SPRING_MAY_BE_FINALIZING": "an earlier call to save the posting may still be running",
    "BROKER_UNAVAILABLE": "RabbitMQ did not take a message",
    "DATABASE_UNAVAILABLE": "the database is not answering",
    "UNUSABLE_MESSAGE": "the message is not a job",
}


class Trouble(Exception):
    """One line for the operator."""


def cause_of(code: str | None) -> str | None:
    if code and code.startswith("SPRING_HTTP_"):
        return f"SPRING_API_BASE_URL answered with HTTP {code.removeprefix('SPRING_HTTP_')} and no usable reply"
    return CAUSES.get(code or "")


def explained(error: BaseException, causes: Mapping[str, str], otherwise: str) -> Trouble:
    """The cause whose key the error's class or text contains."""
    name = type(error).__name__
    text = f"{name} {error}".lower()
    return Trouble(next((cause for sign, cause in causes.items() if sign in text), f"{otherwise} ({name})"))
