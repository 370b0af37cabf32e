from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def registry_is_on() -> bool:
    return bool(settings.REGISTRY_URL)
