"""Replacing secrets and personal numbers with placeholders, so that a run can be shared."""

from stepfinder.redaction.redactor import first_credential, redact

__all__ = ["first_credential", "redact"]
