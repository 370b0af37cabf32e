"""Pages about trials themselves (`protocols`) and about who fits them (`screenings`)."""
