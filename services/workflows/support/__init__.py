"""The support desk: from any id to what happened."""
