"""Free text from outside, such as a failure's description. It may name a customer."""

from sqlalchemy import Index, LargeBinary

from services.store.tables.base import key, required, work_table
from services.store.types import Instant, Serial

# Encrypted, and apart from the facts so that they can be erased. The id is not unique, so that
# the receiver never waits for a worker that stores the same text.
texts = work_table(
    "texts",
    key("number", Serial),
    required("id"),
    required("account"),
    # The object's id, or the request's while it has none.
    required("about"),
    required("key_id"),
    required("stored_at", Instant),
    required("sealed", LargeBinary),
    Index("texts_id", "id"),
    Index("texts_about", "about"),
)
