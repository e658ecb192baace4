"""Freeing what a frozen process holds on PostgreSQL.

A process that dies loses its connections, and its locks with them. One that is only stopped, or swapped out,
keeps them: its kernel goes on answering for it. So each process ends the sessions that have gone silent.
Their transactions roll back, and their owner finds that out when it wakes.
"""

from sqlalchemy import text
from sqlalchemy.orm import Session

from models.database import APPLICATION
from models.leader_lock import RENEWED_LOCK

BLOCKING_SECONDS = 3  # a message waits ten for its commit, perhaps behind two such sessions in turn
SILENT_SECONDS = 10

# A table lock is left out, because a long export may rightly hold one.
_END_SILENT_SESSIONS = text("""
    WITH blocking AS (
        SELECT unnest(pg_blocking_pids(pid)) AS pid FROM pg_stat_activity
        WHERE wait_event_type = 'Lock' AND wait_event <> 'relation' AND datname = current_database()
    )
    SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = session_user AND wait_event_type = 'Client'
      AND application_name IN (:application, :lock)
      AND extract(epoch FROM now() - state_change) > CASE
          WHEN pid IN (SELECT pid FROM blocking) THEN :blocking
          WHEN application_name = :lock OR backend_xid IS NOT NULL THEN :silent
      END
""")


def end_silent_sessions(session: Session) -> int:
    """Those that hold another up, hold a lock, or are in the middle of a write. Returns how many."""
    names = {"application": APPLICATION, "lock": RENEWED_LOCK}
    limits = {"blocking": BLOCKING_SECONDS, "silent": SILENT_SECONDS}
    return int(session.execute(_END_SILENT_SESSIONS, names | limits).scalar_one())
