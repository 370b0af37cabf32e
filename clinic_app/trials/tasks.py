from clinic_app.jobs.hourly import hourly
from clinic_app.jobs.kinds import chore, job_kind
from clinic_app.trials import actions, alignments, importing, release, schedule
from clinic_app.trials.exports import long_lists
from clinic_app.trials.registry import actions as registry
from clinic_app.trials.registry import fetching

job_kind(actions.IMPORT_JOB)(importing.import_trials)
job_kind(alignments.ALIGN_JOB)(alignments.align)
job_kind(schedule.SCREEN_JOB)(schedule.screen_due_trials)
job_kind(registry.IMPORT_JOB)(fetching.import_trials)
job_kind(registry.REFRESH_JOB)(fetching.refresh_trials)
job_kind(long_lists.EXPORT_JOB)(long_lists.write)
chore(hourly(long_lists.remove_old_files))
chore(release.screen_again_if_new)
chore(schedule.submit_if_due)
