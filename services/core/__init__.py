"""What every service builds on: stored values, errors, logs, background jobs and child processes."""
