"""Background work that one process does for the whole line. Each module offers `jobs(line)`."""
