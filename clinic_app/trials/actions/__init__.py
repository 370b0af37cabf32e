"""Every change of state, for pages, the API and commands alike."""

from clinic_app.trials.actions.cases import (
    answer_question,
    ask_investigator,
    log_outcome,
    override_cell,
    possible_investigators,
    remove_override,
)
from clinic_app.trials.actions.criteria import ask_what_if, correct_criterion, restore_criterion
from clinic_app.trials.actions.trials import (
    IMPORT_JOB,
    Change,
    add_to_teams,
    add_trial,
    delete_trial,
    edit_trial,
    import_trials,
    look_at,
    mark_seen,
    possible_members,
    put_first_in_line,
    remove_from_team,
    screen_again,
    store_imported,
)

__all__ = [
    "IMPORT_JOB",
    "Change",
    "add_to_teams",
    "add_trial",
    "answer_question",
    "ask_investigator",
    "ask_what_if",
    "correct_criterion",
    "delete_trial",
    "edit_trial",
    "import_trials",
    "log_outcome",
    "look_at",
    "mark_seen",
    "override_cell",
    "possible_investigators",
    "possible_members",
    "put_first_in_line",
    "remove_from_team",
    "remove_override",
    "restore_criterion",
    "screen_again",
    "store_imported",
]
