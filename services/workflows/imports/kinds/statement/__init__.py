"""A provider's transaction or settlement export."""
