"""Backing up a running clinic, and restoring one. docs/reference/recovery.md describes the format."""
