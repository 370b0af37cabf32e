import json
from typing import Any

from django.db import models


class OrderedJSONField(models.JSONField):
    """Keeps the order of keys, which PostgreSQL's jsonb does not. It is stored as text, so keys cannot be queried."""

    def db_type(self, connection: Any) -> str:
        return "text"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json.dumps(value)
