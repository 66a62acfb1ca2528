"""The steps from format 0002 to 0003, one module for each subject."""
