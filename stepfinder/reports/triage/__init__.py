"""A triage for the terminal and for CI."""
