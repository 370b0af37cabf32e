"""Report completion: CLARA's prototypes, edit model and guards."""
