#!/usr/bin/env python
"""The `cohortscribe` command, for use in a checkout."""

from clinic_app.cli import main

if __name__ == "__main__":
    main()
