"""Shop, notifications and provider, compared order by order."""
