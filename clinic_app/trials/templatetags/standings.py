from django import template
from django.utils.html import format_html

from clinic_app.trials import wording
from ml.deepenroll.standings import Standing

register = template.Library()
register.filter("why", wording.why)
register.filter("unescaped", wording.unescaped)
register.filter("column_label", wording.label_of)


@register.filter
def standing_label(standing: Standing) -> str:
    return wording.LOOKS[standing].label


@register.filter
def glyph(standing: Standing) -> str:
    look = wording.LOOKS[standing]
    return format_html('<span class="glyph {}" role="img" aria-label="{}">{}</span>', look.name, look.label, look.glyph)
