"""Taking out of a text what would name a person."""
