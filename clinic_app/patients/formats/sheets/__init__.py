"""A clinic's own tables, read through a mapping from their columns to what those hold."""
