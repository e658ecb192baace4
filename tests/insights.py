"""Asking for the dashboard's figures, and for the messages behind them."""

from datetime import timedelta

from services.insights.dashboard import statistics
from services.insights.figures import StatisticsQuery
from services.insights.messages import MessageQuery, messages

DAY = timedelta(days=1)


def figures(database, **query):
    with database.reading() as session:
        return statistics(session, StatisticsQuery(**query))


def listed(database, **query):
    with database.reading() as session:
        return messages(session, MessageQuery(**{"limit": 1000, **query}))


def shares(group):
    return {share.answer: share.share for share in group.shares if share.share}
