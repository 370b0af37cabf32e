"""What is true of every operation, added to the schema once."""

from typing import Any

REFUSAL = {
    "type": "object",
    "description": "`detail` says why. For fields that are not valid, each one's name holds its faults.",
    "properties": {"detail": {"type": "string"}},
    "additionalProperties": True,
}
REFUSALS = {
    "4XX": "Refused: 400 bad input, 401 no valid token, 403 not your role's, 404 not there or not yours, "
    "409 not ready or out of date, 413 too large, 429 too many requests.",
    "507": "The disk is full, and nothing was stored.",
}


def add_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    result["components"]["schemas"]["Refusal"] = REFUSAL
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
    for operation in (operation for path in result["paths"].values() for operation in path.values()):
        for status, description in REFUSALS.items():
            operation["responses"][status] = {"description": description, "content": content}
    return result
