"""Reads what is sent to the API. Whatever is not valid is answered with 400."""

from typing import Any, TypeVar

from rest_framework.serializers import Serializer

ID = r"[0-9]{1,18}"

Shape = TypeVar("Shape", bound=Serializer)


def valid(shape: type[Shape], data: Any, **options: Any) -> Shape:
    read = shape(data=data, **options)
    read.is_valid(raise_exception=True)
    return read


def valid_data(shape: type[Serializer], data: Any, **options: Any) -> dict[str, Any]:
    return valid(shape, data, **options).validated_data
