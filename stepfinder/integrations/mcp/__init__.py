"""Triage, findings and steps as tools for a coding agent."""
