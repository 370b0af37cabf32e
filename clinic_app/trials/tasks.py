from clinic_app.jobs.kinds import chore, job_kind
from clinic_app.trials import actions, importing, screening

job_kind(actions.IMPORT_JOB)(importing.import_trials)
job_kind(screening.SCREEN_JOB)(screening.screen_due_trials)
chore(screening.submit_if_due)
