from clinic_app.jobs.kinds import chore, job_kind
from clinic_app.trials import actions, alignments, importing, schedule

job_kind(actions.IMPORT_JOB)(importing.import_trials)
job_kind(alignments.ALIGN_JOB)(alignments.align)
job_kind(schedule.SCREEN_JOB)(schedule.screen_due_trials)
chore(schedule.submit_if_due)
