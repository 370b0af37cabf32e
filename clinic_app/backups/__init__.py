"""Backing up a running clinic, and restoring one. docs/backup.md describes the format."""
