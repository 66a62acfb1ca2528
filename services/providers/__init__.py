"""Payment providers and shop platforms: their wire formats, read into the domain's types."""
