"""The models and the language they read. Takes values, returns frozen dataclasses, knows no Django."""
