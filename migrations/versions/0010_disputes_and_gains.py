"""Two votes that differ are a dispute, and a gain counts only the line's own messages."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.execute(
        """UPDATE tasks SET state = 'disputed' WHERE state = 'open'
           AND (SELECT count(DISTINCT label) FROM labels WHERE task_id = tasks.id AND played) > 1"""
    )
    # These were measured partly on the file that taught them.
    op.execute("UPDATE packs SET gain = 0 WHERE EXISTS (SELECT 1 FROM variety_examples)")
