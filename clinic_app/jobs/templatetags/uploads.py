from django import template
from django.db.models import QuerySet

from clinic_app.accounts.models import User
from clinic_app.jobs import uploads
from clinic_app.jobs.models import Upload

register = template.Library()


@register.simple_tag
def upload_limits() -> dict[str, int]:
    return {"files": uploads.MAX_FILES, "bytes": uploads.MAX_BYTES, "days": uploads.LONGEST_PAUSE.days}


@register.simple_tag
def unfinished_uploads(user: User) -> QuerySet[Upload]:
    return Upload.objects.of(user)
