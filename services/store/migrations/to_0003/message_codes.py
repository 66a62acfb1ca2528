"""Grouping the counts of unchecked comparisons by their reason's code, not by its template.

Every other stored template stays, as sealed rows must keep their bytes. `store/messages.py`
reads both forms.
"""

import sqlalchemy as sa
from alembic import op

from services.store.messages import code_of

_ADD_TO_CODE = sa.text(
    "INSERT INTO comparison_counts (hour, account, standing, topic, number) "
    "SELECT hour, account, standing, :code, number FROM comparison_counts WHERE topic = :template "
    "ON CONFLICT (hour, account, standing, topic) "
    "DO UPDATE SET number = comparison_counts.number + excluded.number"
)
_DELETE = sa.text("DELETE FROM comparison_counts WHERE topic = :template")


def upgrade() -> None:
    connection = op.get_bind()
    topics = sa.text("SELECT DISTINCT topic FROM comparison_counts WHERE topic <> ''")
    for template in connection.scalars(topics).all():
        if (code := code_of(template)) != template:
            connection.execute(_ADD_TO_CODE, {"code": code, "template": template})
            connection.execute(_DELETE, {"template": template})
