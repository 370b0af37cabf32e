import math
from collections.abc import Mapping
from typing import Any

from django import template
from django.utils.html import format_html, format_html_join

from clinic_app.trials import wording
from ml.deepenroll.standings import Standing, Tier

register = template.Library()
register.filter("why", wording.why)
register.filter("source_label", wording.source_label)
register.filter("unescaped", wording.unescaped)
register.filter("column_label", wording.label_of)


@register.filter
def standing_label(standing: Standing) -> str:
    return wording.LOOKS[standing].label


@register.filter
def turn_label(turn: str) -> str:
    return wording.TURNS[turn]


@register.filter
def glyph(standing: Standing) -> str:
    look = wording.LOOKS[standing]
    return format_html('<span class="glyph {}" role="img" aria-label="{}">{}</span>', look.name, look.label, look.glyph)


@register.filter
def tier_badge(tier: Tier) -> str:
    return format_html('<span class="badge {}">{}</span>', tier.name.lower(), wording.TIER_LABELS[tier])


@register.filter
def standing_named(name: str) -> Standing:
    return Standing[name.upper()]


@register.filter
def in_words(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def tally_links(tally: Mapping[str, int], criterion_id: int) -> str:
    """A page has over a hundred, which a template would take a third of its time over."""
    link = (
        '<a class="{0}" data-amount="{1}" href="?list=all&amp;criterion={2}&amp;standing={0}" tabindex="-1" '
        'title="{3}. Click to list them." aria-label="{3}"></a>'
    )
    said = ((name, n, criterion_id, f"{in_words(name).capitalize()}: {n:,}") for name, n in tally.items() if n)
    return format_html_join("", link, said)


@register.filter
def log_share(count: int, total: int) -> int:
    """In per cent. On a linear scale, a funnel from 100,000 to 200 would be one bar and then nothing."""
    return round(100 * math.log1p(count) / math.log1p(max(total, 1)))


@register.filter
def at(items: Any, key: Any) -> Any:
    return items[key]
