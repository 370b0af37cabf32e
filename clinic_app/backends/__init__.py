"""What Django needs in order to use PostgreSQL as it uses SQLite."""
