"""A report on some episodes, to hand to people outside the team."""
