"""Whether a message is positive, neutral or negative."""
