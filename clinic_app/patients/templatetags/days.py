from django import template
from django.utils.dateformat import format as formatted

from ml.records import Days

register = template.Library()


@register.filter
def days(value: Days | None) -> str:
    """No more exact than the record is: "4 Mar 2021", "Mar 2021", "2021" or "2019–2021"."""
    if not value:
        return ""
    first, last = value.earliest, value.latest
    if first == last:
        return formatted(first, "j M Y")
    if first.year != last.year:
        return f"{first.year}–{last.year}"
    return formatted(first, "M Y") if first.month == last.month else str(first.year)
