"""Column types for migrations, which must not follow later changes of the product's own."""

import sqlalchemy as sa

AMOUNT = sa.Numeric(30, 8).with_variant(sa.Text(), "sqlite")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
