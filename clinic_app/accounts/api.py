from rest_framework import routers

from clinic_app.accounts.trail.api import AuditEvents

router = routers.SimpleRouter()
router.register("audit", AuditEvents, basename="audit")
