"""Cases: the matters that need a person. The dashboard calls them exceptions."""
