from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def upload_limits() -> dict[str, int]:
    return {"files": settings.DATA_UPLOAD_MAX_NUMBER_FILES, "bytes": settings.MAX_REQUEST_BYTES}
