"""Constraints that make the database refuse to change or delete a row, whatever program asks.

They go in a model's `Meta.constraints`, so migrations create them, and again whenever SQLite rebuilds the table.
"""

from typing import Any

from django.db.backends.base.schema import BaseDatabaseSchemaEditor as Editor
from django.db.backends.ddl_references import Statement, Table
from django.db.models import BaseConstraint

CREATE = {
    "sqlite": "CREATE TRIGGER %(name)s BEFORE %(event)s ON %(table)s WHEN %(condition)s "
    "BEGIN SELECT RAISE(ABORT, '%(name)s'); END",
    "postgresql": "CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql "
    "AS 'BEGIN RAISE integrity_constraint_violation USING MESSAGE = TG_NAME; END'; "
    "CREATE TRIGGER %(name)s BEFORE %(event)s ON %(table)s FOR EACH ROW WHEN (%(condition)s) EXECUTE FUNCTION refuse()",
}
DROP = {"sqlite": "DROP TRIGGER %(name)s", "postgresql": "DROP TRIGGER %(name)s ON %(table)s"}


class Refusal(BaseConstraint):
    """Raises `IntegrityError`. With `once`, it applies only to rows in which that field is already set."""

    event: str

    def __init__(self, *, name: str, once: str = "") -> None:
        super().__init__(name=name)
        self.once = once

    def constraint_sql(self, model: Any, schema_editor: Any) -> Any:
        """A trigger cannot be part of CREATE TABLE."""
        schema_editor.deferred_sql.append(self.create_sql(model, schema_editor))

    def create_sql(self, model: Any, schema_editor: Any) -> Any:
        return self._statement(CREATE, model, schema_editor)

    def remove_sql(self, model: Any, schema_editor: Any) -> Any:
        return self._statement(DROP, model, schema_editor)

    def validate(self, *arguments: Any, **options: Any) -> None:
        """No values are invalid in themselves."""

    def deconstruct(self) -> tuple[str, Any, dict[str, Any]]:
        path, arguments, options = super().deconstruct()
        return path, arguments, options | ({"once": self.once} if self.once else {})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Refusal) and self.deconstruct() == other.deconstruct()

    def _statement(self, templates: dict[str, str], model: Any, editor: Editor) -> Statement:
        column = self.once and editor.quote_name(model._meta.get_field(self.once).column)
        return Statement(
            templates[editor.connection.vendor],
            name=self.name,
            event=self.event,
            table=Table(model._meta.db_table, editor.quote_name),
            condition=f"OLD.{column} IS NOT NULL" if column else "true",
        )


class Frozen(Refusal):
    event = "UPDATE"


class Kept(Refusal):
    event = "DELETE"
