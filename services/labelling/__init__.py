"""The labels that people give: the game, corrections and the team's dictionary."""
