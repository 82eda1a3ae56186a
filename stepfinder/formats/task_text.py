"""The task as it was set, without what a tool or a harness wrapped around it."""

# What coding agents attach to the user's words, in the same message.
_ATTACHED = ("system-reminder", "ide_opened_file", "ide_selection", "environment_details")


def typed_words(message: str) -> str:
    typed = message
    for tag in _ATTACHED:
        head, *pieces = typed.split(f"<{tag}>")
        ends = (piece.partition(f"</{tag}>") for piece in pieces)
        typed = head + "".join(rest if end else f"<{tag}>{inner}" for inner, end, rest in ends)
    return message if typed == message else between(typed, "<task>", "</task>") or typed.strip()


def between(text: str, opener: str, closer: str) -> str:
    """What a prompt template has put between two marks. Empty unless both are there."""
    inner, found, _ = text.partition(opener)[2].partition(closer)
    return inner.strip() if found else ""


def templated_task(prompt: str) -> str:
    """The issue inside the prompt that a SWE-bench harness wraps around it, else the prompt."""
    issue = (
        between(prompt, "<pr_description>", "</pr_description>")
        or between(prompt, "<issue_description>", "</issue_description>")
        or between(prompt, "ISSUE:\n", "\nINSTRUCTIONS:")
        or between(prompt, "Please solve this issue: ", "\nYou can execute bash commands")
    )
    return issue.removeprefix("Consider the following PR description:").strip() or prompt
