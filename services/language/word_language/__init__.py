"""The language of each word in a mixed message."""
