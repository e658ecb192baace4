"""What every service builds on: preferences, errors, logs, background jobs and child processes."""
