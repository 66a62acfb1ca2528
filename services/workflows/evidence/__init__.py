"""Answering a chargeback: the checklist, notes, attachments and the pack to upload."""
