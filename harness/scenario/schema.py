"""A JSON Schema of scenario files, for editors."""

from typing import Any

import msgspec

from harness.scenario.model import Scenario


def json_schema() -> dict[str, Any]:
    """The tidy spelling of each key. The reader is more lenient, and also checks keys against each other."""
    definitions = msgspec.json.schema(Scenario)["$defs"]
    root = definitions.pop("Scenario")
    for key in ("command", "resume_command"):
        words = root["properties"][key]
        root["properties"][key] = {"description": words.pop("description"), "anyOf": [words, {"type": "string"}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}
