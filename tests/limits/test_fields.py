"""Sweeps, so that a new field cannot be left without a limit."""

from importlib import import_module

import pytest
from django import forms
from drf_spectacular.generators import SchemaGenerator
from rest_framework import serializers

from clinic_app.rest.fields import BoundedList


def unbounded(schema, components, place):
    if name := schema.get("$ref", "").rpartition("/")[2]:
        schema, place = components[name], name
    is_text = schema.get("type") == "string" and not schema.keys() & {"enum", "format", "pattern"}
    if (is_text and "maxLength" not in schema) or (schema.get("type") == "array" and "maxItems" not in schema):
        yield place
    for name, field in schema.get("properties", {}).items():
        yield from unbounded(field, components, f"{place}.{name}")
    for inner in (schema.get("items"), schema.get("additionalProperties"), *schema.get("allOf", ())):
        yield from unbounded(inner, components, f"{place}[]") if isinstance(inner, dict) else ()


def test_every_text_and_list_that_the_api_takes_has_a_limit():
    schema = SchemaGenerator().get_schema(public=True)
    operations = [operation for path in schema["paths"].values() for operation in path.values()]
    bodies = [
        (content["schema"], operation["operationId"])
        for operation in operations
        for content in operation.get("requestBody", {}).get("content", {}).values()
    ]
    assert len(bodies) > 30
    assert {place for body, name in bodies for place in unbounded(body, schema["components"]["schemas"], name)} == set()


def subclasses(kind):
    return [each for child in kind.__subclasses__() for each in (child, *subclasses(child))]


def test_every_text_that_a_form_takes_has_a_limit():
    import_module("clinic_app.urls")
    ours = [form for form in subclasses(forms.BaseForm) if form.__module__.startswith("clinic_app.")]
    fields = {f"{form.__name__}.{name}": field for form in ours for name, field in form.base_fields.items()}
    assert len(fields) > 30
    assert {
        name for name, field in fields.items() if isinstance(field, forms.CharField) and not field.max_length
    } == set()


def test_a_list_that_is_too_long_is_refused_before_its_items_are_read():
    with pytest.raises(serializers.ValidationError, match="no more than 2 elements"):
        BoundedList(child=serializers.IntegerField(), max_length=2).run_validation(["not a number"] * 3)


def test_every_list_that_the_api_takes_is_of_that_kind():
    import_module("clinic_app.urls")
    ours = [shape for shape in subclasses(serializers.Serializer) if shape.__module__.startswith("clinic_app.")]
    fields = {f"{shape.__name__}.{name}": field for shape in ours for name, field in shape._declared_fields.items()}
    limited = {name for name, field in fields.items() if isinstance(field, serializers.ListField) and field.max_length}
    assert len(limited) > 8
    assert {name for name in limited if not isinstance(fields[name], BoundedList)} == set()
