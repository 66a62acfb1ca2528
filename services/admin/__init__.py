"""Administration: set-up, health checks, maintenance, alerts and metrics."""
