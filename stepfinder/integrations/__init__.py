"""The answer where people work: their tracing tool, their coding agent and their tests."""
