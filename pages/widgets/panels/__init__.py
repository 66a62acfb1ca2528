"""Panels that show one subject, such as deliveries or a timeline, on several screens."""
