from clinic_app.demo import clinic, trials
from clinic_app.jobs.kinds import job_kind

job_kind(clinic.FILLING_JOB)(clinic.fill)
job_kind(trials.WEEK_JOB)(trials.act_out_a_week)
