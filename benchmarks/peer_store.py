"""The database engine that the peers use."""

from sqlalchemy import Engine, create_engine, event


def durable_engine(url: str) -> Engine:
    """Returns an engine as durable as paydesk's. On SQLite, the file is already in WAL mode."""
    engine = create_engine(url)
    if engine.dialect.name == "sqlite":
        event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA synchronous=FULL"))
    return engine
