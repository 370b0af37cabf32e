"""Completion in the editor: its socket, the sentence index, templates and drafts."""
