"""The provider's own log of the notifications that it sent."""
