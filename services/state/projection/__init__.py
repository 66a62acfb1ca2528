"""Turning facts into state, in short transactions."""

from services.state.projection.scheduler import backlog_size, catch_up, derive_next, deriving

__all__ = ["backlog_size", "catch_up", "derive_next", "deriving"]
