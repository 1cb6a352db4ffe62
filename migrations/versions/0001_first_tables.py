"""Blobs, datasets, jobs, models, versions, aliases and keys."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

WIDE_KEY = sa.BigInteger().with_variant(sa.Integer, "sqlite")
TIME = sa.DateTime(timezone=True)
UNREVOKED = sa.text("revoked_at IS NULL")


def upgrade() -> None:
    op.create_table(
        "blobs",
        sa.Column("id", WIDE_KEY, primary_key=True),
        sa.Column("compressed", sa.Boolean, nullable=False),
        sa.Column("chunks", sa.Integer, nullable=False),
        sa.Column("sha256", sa.String),
        sa.Column("written_at", TIME, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "chunks",
        sa.Column(
            "blob_id", WIDE_KEY, sa.ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "datasets",
        sa.Column("number", WIDE_KEY, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("name", sa.String, index=True),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("profile", sa.JSON, nullable=False),
        sa.Column("blob_id", WIDE_KEY, sa.ForeignKey("blobs.id"), nullable=False, index=True),
        sa.Column("created_at", TIME, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "jobs",
        sa.Column("number", WIDE_KEY, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("idempotency_key", sa.String, unique=True),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("lease_ends_at", TIME),
        sa.Column("stage", sa.String),
        sa.Column("done", sa.Integer, nullable=False),
        sa.Column("total", sa.Integer, nullable=False),
        sa.Column("result", sa.JSON),
        sa.Column("result_blob_id", WIDE_KEY, sa.ForeignKey("blobs.id"), index=True),
        sa.Column("error", sa.JSON),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("started_at", TIME),
        sa.Column("finished_at", TIME),
        sa.Index("ix_jobs_state", "state", "number"),
    )
    op.create_table(
        "models",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("last_version", sa.Integer, nullable=False),
        sa.Column("revision", WIDE_KEY, nullable=False),
    )
    op.create_table(
        "versions",
        sa.Column("model", sa.String, sa.ForeignKey("models.name"), primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("method", sa.String, nullable=False),
        sa.Column("task", sa.String, nullable=False),
        sa.Column("spec", sa.JSON, nullable=False),
        sa.Column("request", sa.JSON),
        sa.Column("report", sa.JSON, nullable=False),
        sa.Column("sha256", sa.String, nullable=False),
        sa.Column(
            "document_blob_id", WIDE_KEY, sa.ForeignKey("blobs.id"), nullable=False, index=True
        ),
        sa.Column("pruning_blob_id", WIDE_KEY, sa.ForeignKey("blobs.id"), index=True),
        sa.Column("forecasts_blob_id", WIDE_KEY, sa.ForeignKey("blobs.id"), index=True),
        sa.Column("job_id", sa.String, sa.ForeignKey("jobs.id"), unique=True),
        sa.Column("created_at", TIME, nullable=False),
    )
    op.create_table(
        "aliases",
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("alias", sa.String, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"]),
    )
    op.create_table(
        "alias_moves",
        sa.Column("number", WIDE_KEY, primary_key=True),
        sa.Column("model", sa.String, sa.ForeignKey("models.name"), nullable=False),
        sa.Column("alias", sa.String, nullable=False),
        sa.Column("version", sa.Integer),
        sa.Column("previous", sa.Integer),
        sa.Column("moved_at", TIME, nullable=False),
        sa.Index("ix_alias_moves_model", "model", "alias", "number"),
    )
    op.create_table(
        "api_keys",
        sa.Column("number", WIDE_KEY, primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("sha256", sa.String, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("revoked_at", TIME),
        sa.Index(
            "ix_api_keys_name",
            "name",
            unique=True,
            sqlite_where=UNREVOKED,
            postgresql_where=UNREVOKED,
        ),
    )
