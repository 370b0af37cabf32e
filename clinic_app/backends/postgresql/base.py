"""Django's PostgreSQL backend, made to take whatever text SQLite takes, and to recover at once from a restart."""

import json
import re
from typing import Any

from django.db.backends.postgresql import base, operations
from psycopg import Connection, Error, OperationalError
from psycopg.adapt import AdaptersMap
from psycopg.types.json import Jsonb
from psycopg.types.string import StrDumperUnknown

from clinic_app.backends.text import storable

# An escaped backslash and a whole surrogate pair are matched too, so that neither is mistaken for what follows them.
JSON_ESCAPES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\u0000|\\ud[89a-f]..")


class TextDumper(StrDumperUnknown):
    def dump(self, text: str) -> Any:
        return super().dump(storable(text))


class DatabaseOperations(operations.DatabaseOperations):
    def adapt_json_value(self, value: Any, encoder: type[json.JSONEncoder] | None) -> Any:
        """jsonb holds neither NUL nor half of a surrogate pair."""
        text = JSON_ESCAPES.sub(lambda escape: escape[1] or r"\ufffd", json.dumps(value, cls=encoder))
        return Jsonb(text, dumps=str)


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations
    # Forms check lengths. A title or a label that the program composes must not fail on one database alone.
    data_types = {**base.DatabaseWrapper.data_types, "CharField": "varchar", "SlugField": "varchar"}

    def get_connection_params(self) -> dict[str, Any]:
        parameters = super().get_connection_params()
        adapters = AdaptersMap(parameters["context"])
        adapters.register_dumper(str, TextDumper)
        return parameters | {"context": adapters}

    def obstacle(self) -> str:
        """Why the database cannot be used, if it cannot. The pool would only say that it had waited in vain."""
        try:
            with Connection.connect(**self.get_connection_params()) as connection:
                is_unicode = connection.info.parameter_status("server_encoding") == "UTF8"
        except Error as error:
            return f"{' '.join(str(error).split())}. Check DATABASE_URL, and that PostgreSQL is running."
        return "" if is_unicode else "It cannot hold every name. Create it with: createdb --encoding UTF8 -T template0"

    def get_new_connection(self, conn_params: dict[str, Any]) -> Connection:
        """A restart kills every pooled connection. The pool's own check would wait longer after finding each."""
        connection = super().get_new_connection(conn_params)
        if self.pool:
            try:
                self.pool.check_connection(connection)
            except OperationalError:
                self.pool.drain()
                self.pool.putconn(connection)
                return super().get_new_connection(conn_params)
        return connection
