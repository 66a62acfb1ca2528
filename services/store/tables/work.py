"""The worker's queues. All its work is here, so it can stop at any line."""

from sqlalchemy import BigInteger, Boolean, CheckConstraint, Column, Index, Integer, Table, text

from services.store.tables.base import index_if_set, key, metadata, optional, required, work_table
from services.store.types import CodedMessage, Instant, Serial

# The keys whose state no longer reflects their facts. The table has no unique constraint, so no
# insert ever waits. It keeps the name that it has had since the first store format.
dirty = work_table(
    "stale",
    key("id", Serial),
    required("account"),
    required("kind"),
    required("key"),
    Index("stale_account", "account", "id"),
)

# Keys to derive again at a time: when a horizon passes, or after a failure.
timers = work_table(
    "timers",
    key("account"),
    key("kind"),
    key("key"),
    required("due_at", Instant),
    Index("timers_due", "account", "due_at"),
)

# How far the keys that a published batch affects have been derived.
backlogs = work_table(
    "backlogs",
    key("batch_id"),
    required("account"),
    required("step", Integer),
    required("after_kind"),
    required("after_key"),
)

# The job queue. A job's row exists until the job is done.
jobs = Table(
    "jobs",
    metadata,
    key("queue"),
    key("account"),
    key("key"),
    Column("priority", Integer, nullable=False, server_default=text("1")),
    required("due_at", Instant),
    optional("leased_until", Instant),
    # How often it has been claimed.
    Column("attempts", Integer, nullable=False, server_default=text("0")),
    # Whatever else its feature needs to do it.
    optional("payload"),
    # The larger task that it is part of, whose progress is the number of its jobs that are left.
    optional("parent"),
    # Jobs that must not overlap share a chain. Its name is unique across queues and accounts.
    optional("chain"),
    # Its place in its chain, and among the jobs that are due at the same time.
    Column("position", BigInteger, nullable=False, server_default=text("0")),
    CheckConstraint("priority BETWEEN 0 AND 2", name="jobs_priority"),
    Index("jobs_due", "queue", "account", "priority", "due_at", "position"),
    index_if_set("jobs_parent", "parent"),
    index_if_set("jobs_chain", "chain", "position"),
    # SQLite then keeps the rows in the primary key's index, and has one tree less to write.
    sqlite_with_rowid=False,
)

# Inquiries that got no usable answer, until they get one.
failed_inquiries = work_table(
    "failed_inquiries",
    key("account"),
    key("kind"),
    key("value"),
    key("by_request", Boolean),
    # When it was first due.
    required("due_at", Instant),
    required("for_kind"),
    required("for_key"),
    # When to test the API. Empty once a test has shown that it answers.
    optional("probe_at", Instant),
    # It has been queued again since the API last failed that test.
    required("retried", Boolean),
    index_if_set("failed_inquiries_probe", "probe_at"),
)

# One account's part of a "check now". The parts of one check share `check_id`.
runs = work_table(
    "runs",
    key("id"),
    required("check_id"),
    required("account"),
    required("by"),
    required("requested_at", Instant),
    optional("period_from", Instant),
    optional("period_to", Instant),
    required("step"),
    required("planned", Integer),
    required("failed", Integer),
    optional("failure", CodedMessage),
    optional("finished_at", Instant),
    Index("runs_check", "check_id"),
)

# How each periodic job's last run went.
periodic_results = work_table(
    "periodic_results",
    key("account"),
    key("name"),
    optional("tried_at", Instant),
    optional("succeeded_at", Instant),
    optional("failure", CodedMessage),
    optional("failing_since", Instant),
)

# The next moment at which any process may call an account's API, in real microseconds.
rate_limits = work_table("rate_limits", key("account"), required("free_at", BigInteger))

# One row for each unbroken stretch that a receiver or worker was up and could commit.
uptime = work_table(
    "uptime",
    key("id"),
    required("part"),
    required("started_at", Instant),
    required("seen_at", Instant),
    Index("uptime_part", "part", "seen_at"),
)

# When a receiver first listened for each account.
listening = work_table("listening", key("account"), required("since", Instant))

# A digest of the rules and settings that each account's state goes by.
derived_under = work_table("derived_under", key("account"), required("digest"))
