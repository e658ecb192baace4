"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)

SEARCH_INDEX = {
    "sqlite": (
        "CREATE VIRTUAL TABLE search_index USING fts5(words, columnsize = 0)",
        """CREATE TRIGGER unindex_message AFTER DELETE ON messages
           BEGIN DELETE FROM search_index WHERE rowid = old.id; END""",
    ),
    "postgresql": (
        """CREATE TABLE search_index (
               rowid bigint PRIMARY KEY REFERENCES messages ON DELETE CASCADE, words text NOT NULL,
               vector tsvector GENERATED ALWAYS AS
                   (to_tsvector('simple', regexp_replace(words, '[[:punct:]]', ' ', 'g'))) STORED)""",
        "CREATE INDEX ix_search_index_vector ON search_index USING gin (vector)",
    ),
}


def upgrade() -> None:
    op.create_table(
        "alerts",
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("due_at", MOMENT),
        sa.Column("problem", sa.Text()),
        sa.PrimaryKeyConstraint("cause", "target"),
    )
    op.create_table(
        "contacts",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("pseudonym", sa.Text(), nullable=False),
        sa.Column("opted_out_at", MOMENT),
        sa.Column("opted_out_how", sa.Text()),
        sa.Column("blocked_on", sa.Text()),
        sa.Column("owed_one_reply", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("shared_phone", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("pseudonym"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "episodes",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("starts_at", MOMENT, nullable=False),
        sa.Column("ends_at", MOMENT, nullable=False),
        sa.Column("keyword", sa.Text()),
        sa.Column("pattern", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_episodes_window", "episodes", ["ends_at", "starts_at"])
    op.create_table(
        "fact_blocks",
        sa.Column("number", NUMBER, autoincrement=False, nullable=False),
        sa.Column("earliest", MOMENT),
        sa.Column("latest", MOMENT),
        sa.Column("episodes", sa.JSON(), nullable=False),
        sa.Column("analysed", sa.Boolean(), nullable=False),
        sa.Column("whole", sa.Boolean(), nullable=False),
        sa.Column("layout", sa.JSON(), nullable=False),
        sa.Column("columns", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_table(
        "imports",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.Column("file_key", sa.Text()),
        sa.Column("fingerprint", sa.JSON()),
        sa.Column("rows", NUMBER, nullable=False),
        sa.Column("added", NUMBER, nullable=False),
        sa.Column("repeats", NUMBER, nullable=False),
        sa.Column("labels", NUMBER, nullable=False),
        sa.Column("bad_rows", NUMBER, nullable=False),
        sa.Column("problems", sa.JSON(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "listed_loans",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("survey", NUMBER, nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("word", sa.Text(), nullable=False),
        sa.Column("context_score", sa.Double(), nullable=False),
        sa.Column("classic_score", sa.Double(), nullable=False),
        sa.Column("host_people", NUMBER, nullable=False),
        sa.Column("english_people", NUMBER, nullable=False),
        sa.Column("host_messages", NUMBER, nullable=False),
        sa.Column("english_messages", NUMBER, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_listed_loans_host", "listed_loans", ["survey", "host"])
    op.create_table(
        "listed_words",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("survey", NUMBER, nullable=False),
        sa.Column("word", sa.Text(), nullable=False),
        sa.Column("variety", sa.Text(), nullable=False),
        sa.Column("people", NUMBER, nullable=False),
        sa.Column("messages", NUMBER, nullable=False),
        sa.Column("rise", sa.Double()),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_listed_words_word", "listed_words", ["survey", "word"], unique=True)
    op.create_table(
        "model_chunks",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("position", NUMBER, autoincrement=False, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest", "position"),
    )
    op.create_table(
        "packs",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("entries", sa.JSON(), nullable=False),
        sa.Column("data_read_at", MOMENT, nullable=False),
        sa.Column("replaced_id", NUMBER),
        sa.Column("labels", NUMBER, nullable=False),
        sa.Column("gain", sa.Double(), nullable=False),
        sa.Column("retired", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "pauses",
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("retry_at", MOMENT),
        sa.PrimaryKeyConstraint("channel"),
    )
    op.create_table(
        "preferences",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "questions",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("prompt", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("asked", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("labels_tried", NUMBER, server_default="0", nullable=False),
        sa.Column("model", sa.Text()),
        sa.Column("data_read_at", MOMENT),
        sa.Column("gain", sa.Double()),
        sa.Column("answered_above", NUMBER, server_default="0", nullable=False),
        sa.Column("answered_to", NUMBER, server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "saved_queries",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sql", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "saved_replies",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("cheerful", sa.Boolean(), nullable=False),
        sa.Column("examples", sa.JSON(), nullable=False),
        sa.Column("wordings", sa.JSON(), nullable=False),
        sa.Column("unchecked", sa.JSON(), nullable=False),
        sa.Column("words", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("title"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_saved_replies_purpose", "saved_replies", ["purpose"])
    op.create_table(
        "stale_marks",
        sa.Column("block", NUMBER, autoincrement=False, nullable=False),
        sa.Column("stamp", NUMBER, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("block", "stamp"),
    )
    op.create_table(
        "throttles",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("forgotten_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("ix_throttles_forgotten_at", "throttles", ["forgotten_at"])
    op.create_table(
        "tombstones",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("opted_out", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("withdrawn", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "training_runs",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("job", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempts", NUMBER, nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("finished_at", MOMENT),
        sa.Column("report", sa.JSON()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "users",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text()),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("removed_at", MOMENT),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "variety_examples",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("variety", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_variety_examples_variety", "variety_examples", ["variety"])
    op.create_table(
        "watermarks",
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.Column("checked_until", MOMENT, nullable=False),
        sa.Column("cursor", sa.Text()),
        sa.PrimaryKeyConstraint("channel", "line"),
    )
    op.create_table(
        "words",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("word", sa.Text(), nullable=False),
        sa.Column("variety", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("standard", sa.Text(), nullable=False),
        sa.Column("gloss", sa.Text(), nullable=False),
        sa.Column("part_of_speech", sa.Text(), nullable=False),
        sa.Column("people", NUMBER, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("word", "variety"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_words_state", "words", ["state"])
    op.create_table(
        "addresses",
        sa.Column("contact_id", NUMBER, nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["contact_id"], ["contacts.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("contact_id"),
        sa.UniqueConstraint("address"),
    )
    op.create_table(
        "audit_log",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("user_id", NUMBER),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "consent_changes",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("contact_id", NUMBER, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("wish", sa.Text(), nullable=False),
        sa.Column("how", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["contact_id"], ["contacts.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_consent_changes_contact_id", "consent_changes", ["contact_id"])
    op.create_table(
        "conversations",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("contact_id", NUMBER, nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("since", MOMENT, nullable=False),
        sa.Column("urgent", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column(
            "place",
            NUMBER,
            sa.Computed(
                "CASE WHEN urgent THEN 0 WHEN state = 'waiting' THEN 1 "
                "WHEN state = 'answered' THEN 2 ELSE 3 END",
                persisted=True,
            ),
            nullable=False,
        ),
        sa.Column("muted", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("last_message_id", NUMBER),
        sa.Column("last_heard_at", MOMENT),
        sa.Column("edited_at", MOMENT),
        sa.Column("variety", sa.Text(), server_default="und", nullable=False),
        sa.Column("evidence", sa.JSON()),
        sa.Column("sentiment", sa.Text()),
        sa.Column("assignee_id", NUMBER),
        sa.Column("holder_id", NUMBER),
        sa.Column("held_until", MOMENT),
        sa.ForeignKeyConstraint(["assignee_id"], ["users.id"]),
        sa.ForeignKeyConstraint(["contact_id"], ["contacts.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["holder_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("contact_id", "channel", "line"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_conversations_assignee",
        "conversations",
        ["assignee_id"],
        sqlite_where=sa.text("assignee_id IS NOT NULL"),
        postgresql_where=sa.text("assignee_id IS NOT NULL"),
    )
    op.create_index(
        "ix_conversations_holder",
        "conversations",
        ["holder_id"],
        sqlite_where=sa.text("holder_id IS NOT NULL"),
        postgresql_where=sa.text("holder_id IS NOT NULL"),
    )
    op.create_index("ix_conversations_inbox", "conversations", ["place", "since", "id"])
    op.create_table(
        "credentials",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("user_id", NUMBER, nullable=False),
        sa.Column("issuer_id", NUMBER),
        sa.Column("expires_at", MOMENT),
        sa.ForeignKeyConstraint(["issuer_id"], ["users.id"]),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_index("ix_credentials_user_id", "credentials", ["user_id"])
    op.create_table(
        "players",
        sa.Column("user_id", NUMBER, nullable=False),
        sa.Column("varieties", sa.JSON(), nullable=False),
        sa.Column("serving", NUMBER),
        sa.Column("undoable", NUMBER),
        sa.Column("answers", NUMBER, nullable=False),
        sa.Column("points", NUMBER, nullable=False),
        sa.Column("checked", NUMBER, nullable=False),
        sa.Column("matched", NUMBER, nullable=False),
        sa.Column("skill", sa.Double()),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("user_id"),
    )
    op.create_table(
        "messages",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("conversation_id", NUMBER, nullable=False),
        sa.Column("provider_id", sa.Text()),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("dated", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("direction", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("danger", sa.Text()),
        sa.Column("pending", NUMBER),
        sa.Column("pack", sa.Text()),
        sa.Column("normalised", sa.Text()),
        sa.Column("variety", sa.Text()),
        sa.Column("variety_confidence", sa.Double()),
        sa.Column("sentiment", sa.Text()),
        sa.Column("sentiment_confidence", sa.Double()),
        sa.Column("corrected_variety", sa.Text()),
        sa.Column("corrected_sentiment", sa.Text()),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("provider_id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_messages_created_at", "messages", ["created_at"])
    op.create_index(
        "ix_messages_danger",
        "messages",
        ["id"],
        sqlite_where=sa.text("danger IS NOT NULL"),
        postgresql_where=sa.text("danger IS NOT NULL"),
    )
    op.create_index(
        "ix_messages_pending",
        "messages",
        ["pending", "id"],
        sqlite_where=sa.text("pending IS NOT NULL"),
        postgresql_where=sa.text("pending IS NOT NULL"),
    )
    op.create_index("ix_messages_thread", "messages", ["conversation_id", "id"])
    op.create_table(
        "notes",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("conversation_id", NUMBER, nullable=False),
        sa.Column("author_id", NUMBER, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["author_id"], ["users.id"]),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_notes_conversation_id", "notes", ["conversation_id"])
    op.create_table(
        "tags",
        sa.Column("conversation_id", NUMBER, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["conversation_id"], ["conversations.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("conversation_id", "name"),
    )
    op.create_index("ix_tags_name", "tags", ["name", "conversation_id"])
    op.create_table(
        "answers",
        sa.Column("message_id", NUMBER, nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("predicted", sa.Text()),
        sa.Column("confidence", sa.Double()),
        sa.Column("model", sa.Text()),
        sa.Column("corrected", sa.Text()),
        sa.Column("answer", sa.Text(), sa.Computed("coalesce(corrected, predicted)", persisted=True)),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message_id", "question"),
    )
    op.create_table(
        "automatic_replies",
        sa.Column("message_id", NUMBER, nullable=False),
        sa.Column("contact_id", NUMBER, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("occasion", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["contact_id"], ["contacts.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message_id"),
    )
    op.create_index("ix_automatic_replies_contact_id", "automatic_replies", ["contact_id"])
    op.create_index("ix_automatic_replies_created_at", "automatic_replies", ["created_at"])
    op.create_table(
        "originals",
        sa.Column("message_id", NUMBER, nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("attachments", sa.JSON()),
        sa.Column("reply_token", sa.Text()),
        sa.Column("earlier", sa.JSON()),
        sa.Column("edited_at", MOMENT),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message_id"),
    )
    op.create_table(
        "replies",
        sa.Column("message_id", NUMBER, nullable=False),
        sa.Column("conversation_id", NUMBER, nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("automatic", sa.Boolean(), nullable=False),
        sa.Column("author_id", NUMBER),
        sa.Column("request_key", sa.Text()),
        sa.Column("past_opt_out", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("in_bulk", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("waiting_since", MOMENT),
        sa.Column("attempts", NUMBER, nullable=False),
        sa.Column("due_at", MOMENT),
        sa.Column("problem", sa.Text()),
        sa.ForeignKeyConstraint(["author_id"], ["users.id"]),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message_id"),
        sa.UniqueConstraint("request_key"),
    )
    op.create_index(
        "ix_replies_in_order",
        "replies",
        ["conversation_id", "message_id"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "ix_replies_unsent",
        "replies",
        ["channel", "automatic", "message_id"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "reply_lessons",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("saved_reply_id", NUMBER, nullable=False),
        sa.Column("message_id", NUMBER, nullable=False),
        sa.Column("features", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["saved_reply_id"], ["saved_replies.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_reply_lessons_message_id", "reply_lessons", ["message_id"])
    op.create_index("ix_reply_lessons_saved_reply_id", "reply_lessons", ["saved_reply_id"])
    op.create_table(
        "suggestion_uses",
        sa.Column("message_id", NUMBER, nullable=False),
        sa.Column("shown", sa.JSON(), nullable=False),
        sa.Column("taken_id", NUMBER),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("message_id"),
    )
    op.create_table(
        "tasks",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("message_id", NUMBER),
        sa.Column("word_id", NUMBER),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("turn", sa.Double(), server_default="0", nullable=False),
        sa.Column("label", sa.Text()),
        sa.Column("confidence", sa.Double()),
        sa.ForeignKeyConstraint(["message_id"], ["messages.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["word_id"], ["words.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("message_id", "question"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_tasks_queue", "tasks", ["state", "question", "reason", "turn"])
    op.create_index(
        "ix_tasks_word",
        "tasks",
        ["word_id"],
        sqlite_where=sa.text("word_id IS NOT NULL"),
        postgresql_where=sa.text("word_id IS NOT NULL"),
    )
    op.create_table(
        "labels",
        sa.Column("id", NUMBER, nullable=False),
        sa.Column("task_id", NUMBER, nullable=False),
        sa.Column("user_id", NUMBER),
        sa.Column("played", sa.Boolean(), nullable=False),
        sa.Column("label", sa.Text()),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"]),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("task_id", "user_id", "played"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_labels_player", "labels", ["user_id", "id"])
    for statement in SEARCH_INDEX[op.get_bind().dialect.name]:
        op.execute(statement)
