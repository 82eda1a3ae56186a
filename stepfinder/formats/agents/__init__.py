"""Evaluation harnesses and coding agents: a strict reader for each tool's own log."""
