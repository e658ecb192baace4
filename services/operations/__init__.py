"""Running a line: starting it, backups, alerts and its health."""
