"""What can be asked about a message, and which messages it may be asked about."""
