"""Datasets keep their delimiter, archive member and tokenizer."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    for name in ("delimiter", "member", "tokenizer"):
        op.add_column("datasets", sa.Column(name, sa.String(), nullable=True))
