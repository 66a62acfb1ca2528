"""The first store format."""

import sqlalchemy as sa
from alembic import op

from services.store.migrations.triggers import make_append_only

revision = "0001"
down_revision = None

AMOUNT = sa.Numeric(30, 8).with_variant(sa.Text(), "sqlite")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
FACT_TABLES = (
    "accounts",
    "audit_entries",
    "batches",
    "case_history",
    "closed_figures",
    "closed_items",
    "closes",
    "decisions",
    "events",
    "evidence_entries",
    "links",
    "log_records",
    "observations",
    "order_records",
    "receipts",
    "store_keys",
)


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("provider", sa.Text, nullable=False),
        sa.Column("merchant", sa.Text, nullable=False),
        sa.Column("environment", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_accounts")),
    )
    op.create_table(
        "actions",
        sa.Column("case_id", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("object_id", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("called", sa.Boolean, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False),
        sa.Column("leased_until", sa.BigInteger),
        sa.Column("failure", sa.Text),
        sa.PrimaryKeyConstraint("case_id", "version", name=op.f("pk_actions")),
    )
    op.create_index("actions_due", "actions", ["state", "account", "due_at"])
    op.create_table(
        "alert_channels",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("free_at", sa.BigInteger, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("sent_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_alert_channels")),
    )
    op.create_table(
        "alert_progress",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("history_id", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account", name=op.f("pk_alert_progress")),
    )
    op.create_table(
        "alerts",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("link", sa.Text),
        sa.Column("raised_at", sa.BigInteger, nullable=False),
        sa.Column("fresh", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("account", "key", name=op.f("pk_alerts")),
    )
    op.create_index(
        "alerts_fresh",
        "alerts",
        ["raised_at"],
        sqlite_where=sa.text("fresh"),
        postgresql_where=sa.text("fresh"),
    )
    op.create_table(
        "announcements",
        sa.Column("id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_announcements")),
    )
    op.create_table(
        "audit_entries",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("proof", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("details", sa.Text),
        sa.Column("seal", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_audit_entries")),
    )
    op.create_table(
        "audit_head",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("last_seal", sa.Text, nullable=False),
        sa.Column("seal", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_head")),
    )
    op.create_table(
        "backlogs",
        sa.Column("batch_id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("after_kind", sa.Text, nullable=False),
        sa.Column("after_key", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("batch_id", name=op.f("pk_backlogs")),
    )
    op.create_table(
        "batches",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("as_of", sa.BigInteger, nullable=False),
        sa.Column("complete_from", sa.BigInteger),
        sa.Column("complete_to", sa.BigInteger),
        sa.Column("row_count", sa.Integer, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_batches")),
    )
    op.create_index("batches_digest", "batches", ["account", "source", "digest"], unique=True)
    op.create_index(
        "batches_latest", "batches", ["account", "source", "complete_to", "complete_from"]
    )
    op.create_table(
        "bodies",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("key_id", sa.Text, nullable=False),
        sa.Column("stored_at", sa.BigInteger, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_bodies")),
    )
    op.create_table(
        "case_history",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("case_id", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("what", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("proof", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_case_history")),
    )
    op.create_index("case_history_case", "case_history", ["case_id"])
    op.create_table(
        "cases",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("subject_kind", sa.Text, nullable=False),
        sa.Column("subject_key", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text),
        sa.Column("object_kind", sa.Text),
        sa.Column("object_id", sa.Text),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("amount", AMOUNT),
        sa.Column("currency", sa.Text),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("present", sa.Boolean, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("opened_at", sa.BigInteger, nullable=False),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
        sa.Column("assignee", sa.Text),
        sa.Column("snoozed_until", sa.BigInteger),
        sa.Column("awaiting_until", sa.BigInteger),
        sa.Column("awaits", sa.Text),
        sa.Column("next_step", sa.Text),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_cases")),
    )
    op.create_index(
        "cases_object",
        "cases",
        ["object_id"],
        sqlite_where=sa.text("object_id IS NOT NULL"),
        postgresql_where=sa.text("object_id IS NOT NULL"),
    )
    op.create_index(
        "cases_order",
        "cases",
        ["order_id"],
        sqlite_where=sa.text("order_id IS NOT NULL"),
        postgresql_where=sa.text("order_id IS NOT NULL"),
    )
    op.create_index("cases_state", "cases", ["state", "kind"])
    op.create_index("cases_subject", "cases", ["subject_key", "account"])
    op.create_index("cases_updated", "cases", ["updated_at"])
    op.create_table(
        "changes",
        sa.Column("object_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("step", sa.Text, nullable=False),
        sa.Column("fate", sa.Text, nullable=False),
        sa.Column("noted_at", sa.BigInteger, nullable=False),
        sa.Column("after_decision", sa.BigInteger, nullable=False),
        sa.Column("told_step", sa.Text),
        sa.Column("comparison", sa.Text),
        sa.Column("held_for", sa.Text),
        sa.PrimaryKeyConstraint("object_id", "kind", "account", name=op.f("pk_changes")),
    )
    op.create_index(
        "changes_comparison",
        "changes",
        ["comparison"],
        sqlite_where=sa.text("comparison IS NOT NULL"),
        postgresql_where=sa.text("comparison IS NOT NULL"),
    )
    op.create_index(
        "changes_held",
        "changes",
        ["held_for", "noted_at"],
        sqlite_where=sa.text("held_for IS NOT NULL"),
        postgresql_where=sa.text("held_for IS NOT NULL"),
    )
    op.create_table(
        "closed_figures",
        sa.Column("close_id", sa.Text, nullable=False),
        sa.Column("line", sa.Text, nullable=False),
        sa.Column("currency", sa.Text, nullable=False),
        sa.Column("direction", sa.Text, nullable=False),
        sa.Column("amount", AMOUNT, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint(
            "close_id", "line", "currency", "direction", name=op.f("pk_closed_figures")
        ),
    )
    op.create_table(
        "closed_items",
        sa.Column("close_id", sa.Text, nullable=False),
        sa.Column("line", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("order_id", sa.Text),
        sa.Column("object_id", sa.Text),
        sa.Column("amount", AMOUNT),
        sa.Column("currency", sa.Text),
        sa.Column("direction", sa.Text),
        sa.Column("note", sa.Text),
        sa.PrimaryKeyConstraint("close_id", "line", "position", name=op.f("pk_closed_items")),
    )
    op.create_table(
        "closes",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("period_from", sa.BigInteger, nullable=False),
        sa.Column("period_to", sa.BigInteger, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("proof", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("waiver", sa.Text),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_closes")),
    )
    op.create_index("closes_period", "closes", ["account", "period_from"], unique=True)
    op.create_table(
        "column_mappings",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("header", sa.Text, nullable=False),
        sa.Column("mapping", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("account", "source", "header", name=op.f("pk_column_mappings")),
    )
    op.create_table(
        "comparison_counts",
        sa.Column("hour", sa.BigInteger, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("standing", sa.Text, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint(
            "hour", "account", "standing", "topic", name=op.f("pk_comparison_counts")
        ),
    )
    op.create_table(
        "comparisons",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text),
        sa.Column("result", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("waiting", sa.Boolean, nullable=False),
        sa.Column("agreed", sa.Boolean, nullable=False),
        sa.Column("in_doubt", sa.Boolean, nullable=False),
        sa.Column("awaits_import", sa.Boolean, nullable=False),
        sa.Column("other_method", sa.Boolean, nullable=False),
        sa.Column("happened_at", sa.BigInteger, nullable=False),
        sa.Column("shop_status", sa.Text),
        sa.Column("amount", AMOUNT),
        sa.Column("currency", sa.Text),
        sa.Column("refunded", AMOUNT),
        sa.Column("created_at", sa.BigInteger),
        sa.Column("paid_at", sa.BigInteger),
        sa.Column("payment_method", sa.Text),
        sa.Column("shop_as_of", sa.BigInteger),
        sa.Column("synced", sa.Boolean, nullable=False),
        sa.Column("object_id", sa.Text),
        sa.Column("notified_status", sa.Text),
        sa.Column("notified_at", sa.BigInteger),
        sa.Column("provider_status", sa.Text),
        sa.Column("answered_at", sa.BigInteger),
        sa.Column("taken", AMOUNT),
        sa.Column("taken_currency", sa.Text),
        sa.Column("provider_refunded", AMOUNT),
        sa.Column("booked", sa.Boolean, nullable=False),
        sa.Column("direction", sa.Text),
        sa.Column("paired_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("key", "account", name=op.f("pk_comparisons")),
    )
    op.create_index(
        "comparisons_awaiting",
        "comparisons",
        ["account", "key"],
        sqlite_where=sa.text("awaits_import"),
        postgresql_where=sa.text("awaits_import"),
    )
    op.create_index(
        "comparisons_paired",
        "comparisons",
        ["paired_at"],
        sqlite_where=sa.text("paired_at IS NOT NULL"),
        postgresql_where=sa.text("paired_at IS NOT NULL"),
    )
    op.create_index("comparisons_result", "comparisons", ["result", "happened_at"])
    op.create_index("comparisons_time", "comparisons", ["happened_at"])
    op.create_index(
        "comparisons_waiting",
        "comparisons",
        ["happened_at"],
        sqlite_where=sa.text("waiting"),
        postgresql_where=sa.text("waiting"),
    )
    op.create_table(
        "decisions",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("case_id", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("proof", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("evidence", sa.Text),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_decisions")),
    )
    op.create_index("decisions_once", "decisions", ["case_id", "version"], unique=True)
    op.create_table(
        "delivered_counts",
        sa.Column("quarter", sa.BigInteger, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("event_type", sa.Text, nullable=False),
        sa.Column("delivered", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint(
            "quarter", "account", "event_type", name=op.f("pk_delivered_counts")
        ),
    )
    op.create_index("delivered_counts_account", "delivered_counts", ["account", "quarter"])
    op.create_table(
        "deliveries",
        sa.Column("object_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("slot", sa.Text, nullable=False),
        sa.Column("event_type", sa.Text, nullable=False),
        sa.Column("status", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("fails_at", sa.BigInteger),
        sa.Column("basis", sa.Text, nullable=False),
        sa.Column("estimated", sa.Boolean, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("next_retry_at", sa.BigInteger),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("last_attempt_at", sa.BigInteger),
        sa.Column("stored", sa.Boolean, nullable=False),
        sa.Column("recovered", sa.Boolean, nullable=False),
        sa.Column("refusal", sa.Text),
        sa.Column("log_as_of", sa.BigInteger),
        sa.Column("notify_url", sa.Text),
        sa.Column("http_response", sa.Text),
        sa.PrimaryKeyConstraint("object_id", "kind", "account", "slot", name=op.f("pk_deliveries")),
    )
    op.create_index("deliveries_time", "deliveries", ["started_at"])
    op.create_index(
        "deliveries_undelivered",
        "deliveries",
        ["started_at"],
        sqlite_where=sa.text("state <> 'delivered'"),
        postgresql_where=sa.text("state <> 'delivered'"),
    )
    op.create_table(
        "derived_under",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("account", name=op.f("pk_derived_under")),
    )
    op.create_table(
        "differences",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("object_id", sa.Text, nullable=False),
        sa.Column("line", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("amount", AMOUNT, nullable=False),
        sa.Column("currency", sa.Text, nullable=False),
        sa.Column("direction", sa.Text),
        sa.Column("note", sa.Text),
        sa.PrimaryKeyConstraint("key", "account", "object_id", name=op.f("pk_differences")),
    )
    op.create_index("differences_line", "differences", ["line", "at"])
    op.create_table(
        "dunning_notices",
        sa.Column("object_id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("dunning", sa.Text),
        sa.Column("number", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("object_id", "account", name=op.f("pk_dunning_notices")),
    )
    op.create_table(
        "duties",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False),
        sa.Column("leased_until", sa.BigInteger),
        sa.Column("tried_at", sa.BigInteger),
        sa.Column("succeeded_at", sa.BigInteger),
        sa.Column("failure", sa.Text),
        sa.PrimaryKeyConstraint("account", "name", name=op.f("pk_duties")),
    )
    op.create_table(
        "events",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("identity", sa.Text, nullable=False),
        sa.Column("variant", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("trust", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("received_at", sa.BigInteger, nullable=False),
        sa.Column("conflict", sa.Boolean, nullable=False),
        sa.Column("problem", sa.Text),
        sa.Column("kind", sa.Text),
        sa.Column("object_id", sa.Text),
        sa.Column("status", sa.Text),
        sa.Column("amount", AMOUNT),
        sa.Column("currency", sa.Text),
        sa.Column("order_id", sa.Text),
        sa.Column("request_id", sa.Text),
        sa.Column("payment_id", sa.Text),
        sa.Column("subscription_id", sa.Text),
        sa.Column("period", sa.Text),
        sa.Column("direction", sa.Text),
        sa.Column("user_id", sa.Text),
        sa.Column("private_id", sa.Text),
        sa.Column("created_at", sa.BigInteger),
        sa.Column("changed_at", sa.BigInteger),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("reason_code", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("details", sa.Text),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_events")),
    )
    op.create_index("events_identity", "events", ["account", "identity", "variant"], unique=True)
    op.create_index("events_object", "events", ["object_id", "account"])
    op.create_index(
        "events_set_aside",
        "events",
        ["account", "type"],
        sqlite_where=sa.text("problem IS NOT NULL"),
        postgresql_where=sa.text("problem IS NOT NULL"),
    )
    op.create_table(
        "evidence_entries",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("chargeback_id", sa.Text, nullable=False),
        sa.Column("act", sa.Text, nullable=False),
        sa.Column("demand", sa.Text, nullable=False),
        sa.Column("item", sa.Text),
        sa.Column("text_body_id", sa.Text),
        sa.Column("file_body_id", sa.Text),
        sa.Column("size", sa.Integer),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_evidence_entries")),
    )
    op.create_index("evidence_entries_chargeback", "evidence_entries", ["chargeback_id", "account"])
    op.create_table(
        "incident_signs",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("ended_at", sa.BigInteger),
        sa.Column("incident_id", sa.Text, nullable=False),
        sa.Column("explains_until", sa.BigInteger),
        sa.PrimaryKeyConstraint("account", "started_at", "kind", name=op.f("pk_incident_signs")),
    )
    op.create_index("incident_signs_incident", "incident_signs", ["incident_id"])
    op.create_table(
        "incidents",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("ended_at", sa.BigInteger),
        sa.Column("affected", sa.Integer, nullable=False),
        sa.Column("inquired_for", sa.BigInteger),
        sa.PrimaryKeyConstraint("id", "account", name=op.f("pk_incidents")),
    )
    op.create_table(
        "inquiries",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.Column("by_request", sa.Boolean, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False),
        sa.Column("leased_until", sa.BigInteger),
        sa.Column("for_kind", sa.Text, nullable=False),
        sa.Column("for_key", sa.Text, nullable=False),
        sa.Column("claimed", sa.Boolean, nullable=False),
        sa.Column("run_id", sa.Text),
        sa.PrimaryKeyConstraint(
            "account", "kind", "value", "by_request", name=op.f("pk_inquiries")
        ),
    )
    op.create_index("inquiries_due", "inquiries", ["account", "claimed", "due_at"])
    op.create_index(
        "inquiries_run",
        "inquiries",
        ["run_id"],
        sqlite_where=sa.text("run_id IS NOT NULL"),
        postgresql_where=sa.text("run_id IS NOT NULL"),
    )
    op.create_table(
        "links",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("object_id", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_links")),
    )
    op.create_index("links_object", "links", ["object_id", "account"])
    op.create_table(
        "listening",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("since", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account", name=op.f("pk_listening")),
    )
    op.create_table(
        "log_records",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("batch_id", sa.Text, nullable=False),
        sa.Column("as_of", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("event_type", sa.Text, nullable=False),
        sa.Column("object_id", sa.Text, nullable=False),
        sa.Column("succeeded", sa.Boolean, nullable=False),
        sa.Column("triggered_at", sa.BigInteger, nullable=False),
        sa.Column("next_retry_at", sa.BigInteger),
        sa.Column("notify_url", sa.Text),
        sa.Column("http_response", sa.Text),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_log_records")),
    )
    op.create_index("log_records_batch", "log_records", ["batch_id", "kind", "object_id"])
    op.create_index("log_records_object", "log_records", ["object_id", "account"])
    op.create_table(
        "mismatches",
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text),
        sa.Column("object_kind", sa.Text),
        sa.Column("object_id", sa.Text),
        sa.Column("amount", AMOUNT),
        sa.Column("currency", sa.Text),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("since", sa.BigInteger, nullable=False),
        sa.Column("waiting", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("key", "account", "kind", "cause", name=op.f("pk_mismatches")),
    )
    op.create_index("mismatches_kind", "mismatches", ["kind"])
    op.create_table(
        "objects",
        sa.Column("object_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("status", sa.Text),
        sa.Column("amount", AMOUNT),
        sa.Column("currency", sa.Text),
        sa.Column("order_id", sa.Text),
        sa.Column("request_id", sa.Text),
        sa.Column("payment_id", sa.Text),
        sa.Column("subscription_id", sa.Text),
        sa.Column("period", sa.Text),
        sa.Column("direction", sa.Text),
        sa.Column("user_id", sa.Text),
        sa.Column("private_id", sa.Text),
        sa.Column("created_at", sa.BigInteger),
        sa.Column("changed_at", sa.BigInteger),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("reason_code", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("details", sa.Text),
        sa.Column("phase", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("confirmed", sa.Boolean, nullable=False),
        sa.Column("contested", sa.Boolean, nullable=False),
        sa.Column("overturned", sa.Boolean, nullable=False),
        sa.Column("money_conflict", sa.Boolean, nullable=False),
        sa.Column("not_found", sa.Boolean, nullable=False),
        sa.Column("happened_at", sa.BigInteger, nullable=False),
        sa.Column("first_seen_at", sa.BigInteger, nullable=False),
        sa.Column("comparison", sa.Text),
        sa.Column("subscribed_at", sa.BigInteger),
        sa.Column("notified_status", sa.Text),
        sa.Column("notified_at", sa.BigInteger),
        sa.Column("provider_status", sa.Text),
        sa.Column("answered_at", sa.BigInteger),
        sa.Column("asked_at", sa.BigInteger),
        sa.Column("check_outcome", sa.Text),
        sa.Column("check_failure", sa.Text),
        sa.PrimaryKeyConstraint("object_id", "kind", "account", name=op.f("pk_objects")),
    )
    op.create_index(
        "objects_comparison",
        "objects",
        ["comparison", "account"],
        sqlite_where=sa.text("comparison IS NOT NULL"),
        postgresql_where=sa.text("comparison IS NOT NULL"),
    )
    op.create_index(
        "objects_payment",
        "objects",
        ["payment_id"],
        sqlite_where=sa.text("payment_id IS NOT NULL"),
        postgresql_where=sa.text("payment_id IS NOT NULL"),
    )
    op.create_index(
        "objects_private",
        "objects",
        ["private_id"],
        sqlite_where=sa.text("private_id IS NOT NULL"),
        postgresql_where=sa.text("private_id IS NOT NULL"),
    )
    op.create_index(
        "objects_request",
        "objects",
        ["request_id"],
        sqlite_where=sa.text("request_id IS NOT NULL"),
        postgresql_where=sa.text("request_id IS NOT NULL"),
    )
    op.create_index(
        "objects_subscription",
        "objects",
        ["subscription_id"],
        sqlite_where=sa.text("subscription_id IS NOT NULL"),
        postgresql_where=sa.text("subscription_id IS NOT NULL"),
    )
    op.create_index("objects_time", "objects", ["kind", "happened_at"])
    op.create_index(
        "objects_unsettled",
        "objects",
        ["kind", "phase"],
        sqlite_where=sa.text("phase NOT IN ('succeeded', 'failed')"),
        postgresql_where=sa.text("phase NOT IN ('succeeded', 'failed')"),
    )
    op.create_index(
        "objects_user",
        "objects",
        ["user_id"],
        sqlite_where=sa.text("user_id IS NOT NULL"),
        postgresql_where=sa.text("user_id IS NOT NULL"),
    )
    op.create_table(
        "observations",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("asked_at", sa.BigInteger, nullable=False),
        sa.Column("observed_at", sa.BigInteger, nullable=False),
        sa.Column("failure", sa.Text),
        sa.Column("body_id", sa.Text),
        sa.Column("batch_id", sa.Text),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("object_id", sa.Text),
        sa.Column("status", sa.Text),
        sa.Column("amount", AMOUNT),
        sa.Column("currency", sa.Text),
        sa.Column("order_id", sa.Text),
        sa.Column("request_id", sa.Text),
        sa.Column("payment_id", sa.Text),
        sa.Column("subscription_id", sa.Text),
        sa.Column("period", sa.Text),
        sa.Column("direction", sa.Text),
        sa.Column("user_id", sa.Text),
        sa.Column("private_id", sa.Text),
        sa.Column("created_at", sa.BigInteger),
        sa.Column("changed_at", sa.BigInteger),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("reason_code", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("details", sa.Text),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_observations")),
    )
    op.create_index(
        "observations_batch",
        "observations",
        ["batch_id", "kind", "object_id"],
        sqlite_where=sa.text("batch_id IS NOT NULL"),
        postgresql_where=sa.text("batch_id IS NOT NULL"),
    )
    op.create_index(
        "observations_object",
        "observations",
        ["object_id", "account"],
        sqlite_where=sa.text("object_id IS NOT NULL"),
        postgresql_where=sa.text("object_id IS NOT NULL"),
    )
    op.create_index(
        "observations_request",
        "observations",
        ["request_id", "account"],
        sqlite_where=sa.text("object_id IS NULL"),
        postgresql_where=sa.text("object_id IS NULL"),
    )
    op.create_table(
        "onward",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("event_type", sa.Text, nullable=False),
        sa.Column("body_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text),
        sa.Column("object_id", sa.Text),
        sa.Column("order_id", sa.Text),
        sa.Column("status", sa.Text),
        sa.Column("chain", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("outdated", sa.Boolean, nullable=False),
        sa.Column("queued_at", sa.BigInteger, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("gives_up_at", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("leased_until", sa.BigInteger),
        sa.Column("last_attempt_at", sa.BigInteger),
        sa.Column("cause", sa.Text),
        sa.Column("failure", sa.Text),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_onward")),
    )
    op.create_index(
        "onward_chain",
        "onward",
        ["chain", "number"],
        sqlite_where=sa.text("chain IS NOT NULL"),
        postgresql_where=sa.text("chain IS NOT NULL"),
    )
    op.create_index(
        "onward_due",
        "onward",
        ["account", "target", "due_at"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index("onward_id", "onward", ["id"], unique=True)
    op.create_index(
        "onward_object",
        "onward",
        ["object_id"],
        sqlite_where=sa.text("object_id IS NOT NULL"),
        postgresql_where=sa.text("object_id IS NOT NULL"),
    )
    op.create_index(
        "onward_order",
        "onward",
        ["order_id"],
        sqlite_where=sa.text("order_id IS NOT NULL"),
        postgresql_where=sa.text("order_id IS NOT NULL"),
    )
    op.create_index("onward_state", "onward", ["state", "number"])
    op.create_table(
        "onward_attempts",
        sa.Column("message_id", sa.Text, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("ended_at", sa.BigInteger),
        sa.Column("http_status", sa.Integer),
        sa.Column("failure", sa.Text),
        sa.PrimaryKeyConstraint("message_id", "number", name=op.f("pk_onward_attempts")),
    )
    op.create_table(
        "onward_pauses",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("since", sa.BigInteger, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("until", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account", "target", name=op.f("pk_onward_pauses")),
    )
    op.create_table(
        "onward_totals",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("messages", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account", "target", name=op.f("pk_onward_totals")),
    )
    op.create_table(
        "order_records",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("as_of", sa.BigInteger, nullable=False),
        sa.Column("batch_id", sa.Text),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("amount", AMOUNT, nullable=False),
        sa.Column("currency", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("payment_request_id", sa.Text),
        sa.Column("transaction_id", sa.Text),
        sa.Column("paid_at", sa.BigInteger),
        sa.Column("payment_method", sa.Text),
        sa.Column("refunded", AMOUNT),
        sa.Column("refunded_at", sa.BigInteger),
        sa.Column("refund_request_id", sa.Text),
        sa.Column("user_id", sa.Text),
        sa.Column("direction", sa.Text),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_order_records")),
    )
    op.create_index(
        "order_records_batch",
        "order_records",
        ["batch_id", "order_id"],
        sqlite_where=sa.text("batch_id IS NOT NULL"),
        postgresql_where=sa.text("batch_id IS NOT NULL"),
    )
    op.create_index("order_records_order", "order_records", ["order_id", "account"])
    op.create_index(
        "order_records_refund",
        "order_records",
        ["refund_request_id"],
        sqlite_where=sa.text("refund_request_id IS NOT NULL"),
        postgresql_where=sa.text("refund_request_id IS NOT NULL"),
    )
    op.create_index(
        "order_records_request",
        "order_records",
        ["payment_request_id"],
        sqlite_where=sa.text("payment_request_id IS NOT NULL"),
        postgresql_where=sa.text("payment_request_id IS NOT NULL"),
    )
    op.create_index(
        "order_records_transaction",
        "order_records",
        ["transaction_id"],
        sqlite_where=sa.text("transaction_id IS NOT NULL"),
        postgresql_where=sa.text("transaction_id IS NOT NULL"),
    )
    op.create_index(
        "order_records_user",
        "order_records",
        ["user_id"],
        sqlite_where=sa.text("user_id IS NOT NULL"),
        postgresql_where=sa.text("user_id IS NOT NULL"),
    )
    op.create_table(
        "plan_changes",
        sa.Column("object_id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("old_request_id", sa.Text, nullable=False),
        sa.Column("new_request_id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("object_id", "account", name=op.f("pk_plan_changes")),
    )
    op.create_index("plan_changes_new", "plan_changes", ["new_request_id"])
    op.create_index("plan_changes_old", "plan_changes", ["old_request_id"])
    op.create_table(
        "rate_limits",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("free_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account", name=op.f("pk_rate_limits")),
    )
    op.create_table(
        "receipts",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("event_id", sa.Text, nullable=False),
        sa.Column("received_at", sa.BigInteger, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("answered", sa.Integer),
        sa.Column("signer", sa.Text),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_receipts")),
    )
    op.create_index("receipts_event", "receipts", ["event_id"])
    op.create_table(
        "recoveries",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("requested_at", sa.BigInteger, nullable=False),
        sa.Column("planned", sa.Integer, nullable=False),
        sa.Column("unaskable", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_recoveries")),
    )
    op.create_table(
        "refusal_counts",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("hour", sa.BigInteger, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("first_at", sa.BigInteger, nullable=False),
        sa.Column("last_at", sa.BigInteger, nullable=False),
        sa.Column("refused", sa.Integer, nullable=False),
        sa.Column("dropped", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("account", "hour", "reason", name=op.f("pk_refusal_counts")),
    )
    op.create_table(
        "refusals",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("first_at", sa.BigInteger, nullable=False),
        sa.Column("last_at", sa.BigInteger, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("accepted_at", sa.BigInteger),
        sa.Column("type", sa.Text),
        sa.Column("identity", sa.Text),
        sa.Column("kind", sa.Text),
        sa.Column("object_id", sa.Text),
        sa.Column("status", sa.Text),
        sa.Column("changed_at", sa.BigInteger),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("account", "digest", name=op.f("pk_refusals")),
    )
    op.create_index("refusals_age", "refusals", ["account", "last_at", "size"])
    op.create_index(
        "refusals_object",
        "refusals",
        ["object_id", "account"],
        sqlite_where=sa.text("object_id IS NOT NULL"),
        postgresql_where=sa.text("object_id IS NOT NULL"),
    )
    op.create_table(
        "relay_starts",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("after", sa.BigInteger, nullable=False),
        sa.Column("after_id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("account", name=op.f("pk_relay_starts")),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("check_id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("by", sa.Text, nullable=False),
        sa.Column("requested_at", sa.BigInteger, nullable=False),
        sa.Column("period_from", sa.BigInteger),
        sa.Column("period_to", sa.BigInteger),
        sa.Column("step", sa.Text, nullable=False),
        sa.Column("leased_until", sa.BigInteger),
        sa.Column("planned", sa.Integer, nullable=False),
        sa.Column("failed", sa.Integer, nullable=False),
        sa.Column("failure", sa.Text),
        sa.Column("finished_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
    )
    op.create_index("runs_check", "runs", ["check_id"])
    op.create_index("runs_step", "runs", ["account", "step"])
    op.create_table(
        "stale",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_stale")),
    )
    op.create_index("stale_account", "stale", ["account", "id"])
    op.create_table(
        "store_keys",
        sa.Column("id", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_store_keys")),
    )
    op.create_table(
        "subscriptions",
        sa.Column("object_id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("standing", sa.Text, nullable=False),
        sa.Column("status", sa.Text),
        sa.Column("phase", sa.Text, nullable=False),
        sa.Column("amount", AMOUNT),
        sa.Column("currency", sa.Text),
        sa.Column("period", sa.Integer),
        sa.Column("failed_periods", sa.Integer, nullable=False),
        sa.Column("dunning", sa.Text),
        sa.Column("doubt", sa.Text),
        sa.Column("next_charge_at", sa.BigInteger),
        sa.Column("next_attempt_at", sa.BigInteger),
        sa.Column("ends_at", sa.BigInteger),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("object_id", "account", name=op.f("pk_subscriptions")),
    )
    op.create_index(
        "subscriptions_standing", "subscriptions", ["standing", "started_at", "account"]
    )
    op.create_index("subscriptions_time", "subscriptions", ["started_at"])
    op.create_table(
        "timers",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account", "kind", "key", name=op.f("pk_timers")),
    )
    op.create_index("timers_due", "timers", ["account", "due_at"])
    op.create_table(
        "unsent_alerts",
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("channel", "account", "key", name=op.f("pk_unsent_alerts")),
    )
    op.create_table(
        "uptime",
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("part", sa.Text, nullable=False),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("seen_at", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_uptime")),
    )
    op.create_index("uptime_part", "uptime", ["part", "seen_at"])
    for table in FACT_TABLES:
        make_append_only(table)
