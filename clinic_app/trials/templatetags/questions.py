from django import template

from clinic_app.accounts.models import User
from clinic_app.trials.models import Question

register = template.Library()


@register.inclusion_tag("trials/parts/open_questions.html")
def open_questions(user: User) -> dict[str, int]:
    """Tells a clinician that coordinators are waiting for them."""
    return {"count": Question.objects.visible_to(user).unanswered().filter(to=user).count()}
