"""What the pipelines know of the model: they hand over prompts and get validated replies."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from typing import Any, Generic, Literal, Protocol, TypeVar

from jobdri_tasks.wire import Wire

Operation = Literal[
    "analysis-final", "analysis-recovery", "job-posting-extract", "job-posting-classify", "job-posting-generate"
]
R = TypeVar("R", bound=Wire)
T = TypeVar("T")


class Need(Enum):
    """What becomes of the run when a prompt gets no usable reply."""

    REQUIRED = "required"  # it fails
    FALLBACK = "fallback"  # an unusable reply comes back as None, on entrances that allow a fallback
    OPTIONAL = "optional"  # a repair: any failure comes back as None


@dataclass(frozen=True)
class Prompt(Generic[R]):
    """One model call. Equal prompts of one owner are paid for once, so nothing in a prompt may vary by run."""

    operation: Operation
    instructions: str  # constant, and sent first, so that the provider's prefix cache applies
    text: str
    reply: type[R]
    max_output_tokens: int
    temperature: float
    image_urls: tuple[str, ...] = ()
    need: Need = Need.REQUIRED
    accepts: Callable[[R], bool] | None = None  # a reply that fails this is unusable, and is not stored


class Model(Protocol):
    def ask(self, *prompts: Prompt[Any]) -> list[Any]:
        """Runs the prompts side by side, and returns each one's reply, or None where its `need` allows that.

        Otherwise raises `Failure`. After a temporary one the whole step runs again, and gets the replies that it
        already had for free.
        """


@dataclass
class Checked(Generic[T]):
    """A result, with counts by kind of item of what checking it changed. Kinds are metric labels: a fixed few."""

    value: T
    repaired: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)


@cache
def strict_schema(reply: type[Wire]) -> dict[str, Any]:
    """The reply's JSON schema as strict mode wants it: every field required, no other allowed, no defaults.

    A default in the class therefore only makes reading lenient. Titles and docstrings are left out, since they
    cost tokens on every call: the instructions explain the fields.
    """

    def tighten(node: Any) -> Any:
        if isinstance(node, list):
            return [tighten(item) for item in node]
        if not isinstance(node, dict):
            return node
        tight = {
            key: {name: tighten(sub) for name, sub in value.items()}
            if key in ("properties", "$defs")
            else tighten(value)
            for key, value in node.items()
            if key not in ("title", "description", "default")
        }
        if "properties" in tight:
            tight |= {"required": list(tight["properties"]), "additionalProperties": False}
        return tight

    schema: dict[str, Any] = tighten(reply.model_json_schema())
    return schema
