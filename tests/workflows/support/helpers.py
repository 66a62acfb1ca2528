from services.domain.actors import Actor, Proof, Role
from services.store.tables import metadata
from services.workflows.support.search import search
from services.workflows.support.trace import trace_of

SUPPORT = Actor("support@example.com", Role.SUPPORT, Proof.SIGNED_IN)
VIEWER = Actor("viewer@example.com", Role.VIEWER, Proof.SIGNED_IN)


def traced(world, text):
    (match,) = search(world.desk, text)
    return trace_of(world.desk, match.account, match.subject)


def answers(world, text):
    return [str(verdict.answer) for verdict in traced(world, text).verdicts.values()]


def everything_stored(world):
    """Every column of every table, as text."""
    with world.desk.db.read() as connection:
        return {
            t.name: sorted(map(repr, connection.execute(t.select())))
            for t in metadata.sorted_tables
        }
