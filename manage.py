#!/usr/bin/env python
"""Run Django's management commands on the clinic in `SERRATA_DATA`, or in ./serrata-clinic."""

import os
from pathlib import Path

from django.core.management import execute_from_command_line

from serrata.clinic.startup import open_clinic

if __name__ == "__main__":
    open_clinic(Path(os.environ.get("SERRATA_DATA", "serrata-clinic")))
    execute_from_command_line()
