"""The Stripe stand-in, written from Stripe's documents and the source of its SDK."""
