"""One class for each form."""
