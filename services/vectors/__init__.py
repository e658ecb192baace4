"""The encoder on a running line: a child process stores each message's vector, and encodes other texts."""
