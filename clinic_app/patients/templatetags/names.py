from django import template

register = template.Library()


@register.filter
def capitalised(text: str) -> str:
    """A first word that has capitals of its own is left alone: EGFR is not eGFR."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text
