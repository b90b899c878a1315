"""An index that holds all that a review reads of the sites."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    """Replace the narrower index."""
    columns = ["mat", "end", "start", "loaded", "unseen"]
    op.create_index("ix_site_stretches_states", "site_stretches", columns)
    op.drop_index("ix_site_stretches_mat_end", "site_stretches")
