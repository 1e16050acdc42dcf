"""Values that cross a boundary as JSON."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticSerializationError, to_json


def encode(value: object) -> bytes:
    """Compact JSON in UTF-8. A lone surrogate has no such form, and is written as an escape."""
    try:
        return to_json(value)
    except PydanticSerializationError:
        return json.dumps(value, separators=(",", ":")).encode()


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
