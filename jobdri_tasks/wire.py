"""The base of every value that crosses a boundary as JSON."""

from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Wire(BaseModel):
    """snake_case in Python, camelCase in JSON. Unknown fields are ignored, and errors never quote the input."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        hide_input_in_errors=True,
        defer_build=True,
    )

    def wire(self) -> dict[str, Any]:
        """The value as JSON-ready data."""
        return self.model_dump(mode="json")
