"""Uploads, background work and its progress."""
