"""The coding page: which messages a coder sees, what is suggested, and how good the codes are."""
