from clinic_app.jobs import uploads
from clinic_app.jobs.kinds import chore

chore(uploads.clear_abandoned)
