"""The task as it was set, without what a tool or a harness wrapped around it."""

# What coding agents attach to the user's words, in the same message.
_ATTACHED = ("system-reminder", "ide_opened_file", "ide_selection", "environment_details")
# What Codex and Gemini CLI send in the user's name.
_INJECTED = (
    "# AGENTS.md instructions", "<environment_context>", "<user_instructions>", "<turn_aborted>",
    "<permissions instructions>", "<skill>", "<subagent_notification>", "<user_shell_command>",
    "<user_action>", "<recommended_plugins>", "<goal_context>", "<codex_internal_context",
    "<agent_message_board_notification>", "<external_", "<session_context>",
    "This is the Gemini CLI. We are setting up", "System: Please continue",
)  # fmt: skip


def is_injected(message: str) -> bool:
    return message.lstrip().startswith(_INJECTED)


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
