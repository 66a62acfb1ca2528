"""The state of payments, refunds and the provider's other objects, derived from their facts."""
