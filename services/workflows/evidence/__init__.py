"""Answering a chargeback: the checklist, notes, attachments, the pack, and submitting by API."""
