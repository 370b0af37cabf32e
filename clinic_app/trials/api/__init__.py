"""The trials' REST API: one set of routes, written in four groups."""

from rest_framework import routers

from clinic_app.accounts.roles import Ability
from clinic_app.trials.api.cases import CaseRoutes, Questions
from clinic_app.trials.api.criteria import CriteriaRoutes
from clinic_app.trials.api.protocols import ProtocolRoutes
from clinic_app.trials.api.screenings import ScreeningRoutes
from clinic_app.trials.registry.api import RegistryRoutes


class Trials(ProtocolRoutes, ScreeningRoutes, CriteriaRoutes, CaseRoutes):
    """Trials are screened in the background whenever criteria, records or the date change."""

    abilities = dict.fromkeys(
        [
            *("list", "retrieve", "create", "partial_update", "destroy", "import_files", "versions"),
            *("team", "add_member", "remove_member"),
            *("screen", "matches", "export_matches", "download", "seen", "next_questions", "calendar", "for_patient"),
            *("criteria", "criterion", "correct", "restore", "concepts", "funnel"),
            *("what_if", "comparisons", "comparison", "moves"),
            *("evidence", "review", "attention", "outcome", "override", "remove_override", "ask", "log", "export_log"),
        ],
        Ability.SCREEN,
    )


router = routers.SimpleRouter()
router.register("trials/questions", Questions, basename="question")
router.register("trials/registry", RegistryRoutes, basename="registry")
router.register("trials", Trials, basename="trial")
