"""Settings, from the environment or a `.env` file in the working folder. A field is its variable in lower case."""

import io
import os
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn
from urllib.parse import quote, urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, Json, ValidationError


class SettingsError(Exception):
    """One line that names the setting, and never its value."""

    EXIT_STATUS = 78  # EX_CONFIG, which tells the supervisor that starting again would not help

    def exit(self) -> NoReturn:
        print(f"Error: {self}", file=sys.stderr)
        raise SystemExit(self.EXIT_STATUS)


def _url(*schemes: str) -> AfterValidator:
    def check(value: str) -> str:
        try:
            parts = urlsplit(value)
            is_web = parts.scheme.startswith("http")
            usable = parts.scheme in schemes and parts.port != 0 and (parts.hostname or not is_web)
        except ValueError:
            usable = False
        if not usable:
            raise ValueError(f"must be a valid URL that starts with {schemes[0]}://")
        return value.rstrip("/") if is_web else value

    return AfterValidator(check)


def _header_safe(value: str) -> str:
    if not (value.isascii() and value.isprintable()):
        raise ValueError("must be printable ASCII")
    return value


Count = Annotated[int, Field(ge=1)]
Slots = Annotated[int, Field(ge=1, le=65_535)]
Port = Annotated[int, Field(ge=1, le=65_535)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
WebUrl = Annotated[str, _url("http", "https")]
Key = Annotated[str, AfterValidator(_header_safe)]
Level = Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True)

    app_name: str = "jobdri-worker"
    worker_env: str = "local"
    app_worker_log_type: str = "worker"
    log_level: Level = "INFO"
    host: str = "127.0.0.1"
    port: Port = 8000

    database_url: Annotated[str, _url("postgresql", "postgres", "postgresql+psycopg2", "sqlite")] | None = None
    redis_url: Annotated[str, _url("redis", "rediss")] | None = None
    data_dir: Path = Path(".jobdri")
    retention_days: Positive = 14

    rabbitmq_host: str = "localhost"
    rabbitmq_port: Port = 5672
    rabbitmq_username: str = "guest"
    rabbitmq_password: str = "guest"
    rabbitmq_vhost: str = "/"
    app_worker_analysis_exchange: str = "jobdri.worker.exchange"
    app_worker_analysis_queue: str = "jobdri.analysis.execute"
    app_worker_analysis_routing_key: str = "analysis.execute"
    app_worker_analysis_dlq: str = "jobdri.analysis.execute.dlq"
    app_worker_job_posting_exchange: str = "jobdri.worker.exchange"
    app_worker_job_posting_queue: str = "jobdri.job-posting.ingest"
    app_worker_job_posting_routing_key: str = "job-posting.ingest"
    app_worker_job_posting_dlq: str = "jobdri.job-posting.ingest.dlq"

    worker_prefetch_count: Slots = 16
    worker_default_concurrency_limit: Slots = 200
    worker_analysis_concurrency_limit: Slots | None = None
    worker_job_posting_concurrency_limit: Slots | None = None
    worker_api_concurrency_limit: Slots = 32
    worker_drain_seconds: Positive = 45

    spring_enabled: bool = True
    spring_api_base_url: WebUrl = "http://api:8080"
    app_worker_internal_api_key: Key = ""
    spring_timeout_seconds: Positive = 30
    spring_max_in_flight: Count = 20
    spring_accepts_skills_and_deadline: bool = False
    spring_job_deadline_seconds: Positive = 900
    app_worker_analysis_queue_timeout_millis: Count = 300_000
    app_worker_api_retry_base_delay_millis: Count = 500
    app_worker_api_retry_max_delay_millis: Count = 10_000
    app_worker_recovery_spool_dir: Path = Path(".worker-spool")
    app_worker_recovery_poll_interval_seconds: Positive = 15

    openai_api_key: Key = ""
    openai_base_url: WebUrl = "https://api.openai.com/v1"
    openai_analysis_model: str = "gpt-4.1-mini"
    openai_job_posting_model: str = "gpt-4o-mini"
    openai_timeout_seconds: Positive = 90
    openai_outage_limit_seconds: Positive = 100
    openai_prices: Json[dict[str, tuple[float, float, float]]] | None = None
    app_worker_analysis_max_retry_count: Annotated[int, Field(ge=0)] = 3
    worker_max_retry_count: Annotated[int, Field(ge=0)] = 3
    app_worker_analysis_prompt_max_chars: Count = 120_000
    job_posting_classification_confidence_threshold: Annotated[float, Field(ge=0, le=1)] = 0.65
    categories_file: Path | None = None

    public_url: WebUrl | None = None
    api_writes_per_second: Positive = 50
    api_reads_per_second: Positive = 500
    outbox_max_attempts: Count = 400

    def __repr_args__(self) -> list[tuple[str, Any]]:
        """Several values are secrets, so none is shown."""
        return []

    def require(self, *names: str) -> None:
        if missing := [name.upper() for name in names if not getattr(self, name)]:
            raise SettingsError(f"{' and '.join(missing)} must be set, in the environment or in .env")

    def require_keys(self) -> None:
        """What a worker cannot start without."""
        self.require(*["app_worker_internal_api_key"] * self.spring_enabled, "openai_api_key")

    @property
    def broker_url(self) -> str:
        parts = self.rabbitmq_username, self.rabbitmq_password, self.rabbitmq_vhost
        user, password, vhost = (quote(part, safe="") for part in parts)
        host = f"[{self.rabbitmq_host}]" if ":" in self.rabbitmq_host else self.rabbitmq_host
        return f"amqp://{user}:{password}@{host}:{self.rabbitmq_port}/{vhost}"

    @property
    def is_embedded(self) -> bool:
        """Whether runs are kept in SQLite, which no other machine can share."""
        return self.database_url is None or self.database_url.startswith("sqlite")

    @property
    def outage_limit_s(self) -> float:
        """Never so short that one stalled call would use it up."""
        return max(self.openai_outage_limit_seconds, self.openai_timeout_seconds + 10)


def load(**overrides: Any) -> Settings:
    """Overrides win over the environment, which wins over `.env`. An empty value counts as unset."""
    _export_dotenv(Path(".env"))
    given = {name.lower(): value for name, value in os.environ.items() if value.strip()}
    try:
        return Settings.model_validate(given | {name: value for name, value in overrides.items() if value is not None})
    except ValidationError as error:
        problems = (f"{str(e['loc'][0]).upper()}: {e['msg'].removeprefix('Value error, ')}" for e in error.errors())
        raise SettingsError("; ".join(problems)) from None


def _export_dotenv(path: Path) -> None:
    """Exported, so that libraries with variables of their own, such as OpenTelemetry, see it too."""
    if not path.is_file():
        return
    from dotenv import load_dotenv

    from jobdri_tasks.text.files import read_text

    try:
        load_dotenv(stream=io.StringIO(read_text(path)))
    except (OSError, ValueError) as error:
        raise SettingsError(f".env cannot be read: {error}") from None
