"""Weighing the players, carrying out changes to codes, and starting the training process when it has work."""

from functools import partial

from bot.line import Line
from services.core.background_jobs import BackgroundJob
from services.labelling.reliability import update_reliability
from services.labelling.scheme import apply_changes
from services.training.runs import queue_what_is_due, train_if_wanted


def jobs(line: Line) -> list[BackgroundJob]:
    return [
        BackgroundJob("players' reliability", partial(update_reliability, line.database), every=20),
        BackgroundJob("changed codes", partial(apply_changes, line.database), every=20),
        BackgroundJob("planning training", partial(queue_what_is_due, line.database), every=20),
        BackgroundJob("training", partial(train_if_wanted, line.database)),
    ]
