"""The peers' way into the database."""

from sqlalchemy import Engine, create_engine, event


def durable_engine(url: str) -> Engine:
    """As durable as paydesk's. The file is paydesk's own, so it has a write-ahead log already."""
    engine = create_engine(url)
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=FULL"))
    return engine
