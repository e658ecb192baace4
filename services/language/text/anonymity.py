"""The five-contact rule, which keeps one person's details from surfacing anywhere else."""

FEWEST_PEOPLE = 5
"""A word, a past reply or a figure is offered or listed only once this many contacts stand behind it."""
