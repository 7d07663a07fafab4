"""The steps of a comparison: pair the rows, take the changes, test the classes, decide."""
