"""Invented inputs. Those that are slow to make are kept in the temporary folder."""
