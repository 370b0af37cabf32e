"""Lists of patients, and the screening log, as CSV or Excel. They have many rows, so none is a model instance."""
