from clinic_app.accounts.trail import chain
from clinic_app.demo import clinic, trials
from clinic_app.jobs.hourly import hourly
from clinic_app.jobs.kinds import chore, job_kind

chore(chain.link_stragglers)
chore(hourly(chain.log_head))
job_kind(clinic.FILLING_JOB)(clinic.fill)
job_kind(trials.WEEK_JOB)(trials.act_out_a_week)
