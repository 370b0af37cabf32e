from clinic_app.jobs import leftovers, uploads
from clinic_app.jobs.hourly import hourly
from clinic_app.jobs.kinds import chore

chore(uploads.clear_abandoned)
chore(hourly(leftovers.clear))
