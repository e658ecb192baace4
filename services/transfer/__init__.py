"""Messages in from files and from YouTube, and out to files."""
