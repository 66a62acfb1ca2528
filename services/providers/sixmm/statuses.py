"""What 6MM's status words mean. Success and failure are final, except for a reversal."""

from services.domain.objects import Phase

PHASES = {
    "PROCESSING": Phase.PENDING,
    "DEAD": Phase.UNDETERMINED,
    "SUCCESS": Phase.SUCCEEDED,
    "FAILED": Phase.FAILED,
    "REVERSED": Phase.REVERSED,
}
