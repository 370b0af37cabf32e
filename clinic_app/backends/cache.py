from typing import Any

import orjson


class JsonSerializer:
    """Django's own unpickles whatever is in Redis. An integer is its digits in JSON, so Redis can still count it up."""

    def dumps(self, value: Any) -> bytes:
        return orjson.dumps(value)

    def loads(self, stored: bytes) -> Any:
        return orjson.loads(stored)
