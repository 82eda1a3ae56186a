"""Lists that are spread over numbered attributes, as in `llm.input_messages.0.message.role`."""

from typing import Any

from stepfinder.formats.values import Json, as_dict, decoded, dicts, fields

_MAX_KEY_PARTS = 12


def numbered_messages(attributes: Json, side: str, older_name: str) -> list[Json]:
    if f"gen_ai.{side}.messages" in attributes:
        return []
    items = numbered(attributes, f"llm.{side}_messages") or numbered(
        attributes, f"gen_ai.{older_name}"
    )
    messages = [_message(item, side) for item in items]
    return (
        messages
        if any(m["content"] or m["tool_calls"] or m["function_call"] for m in messages)
        else []
    )


def numbered_objects(attributes: Json, name: str, sort: str) -> list[Json]:
    """The objects in `name.0.sort.field`, or in one JSON list whose keys are `sort.field`."""
    listed = [
        {key.removeprefix(f"{sort}."): value for key, value in item.items()}
        for item in dicts(decoded(attributes.get(name)))
    ]
    return [as_dict(item.get(sort)) or item for item in numbered(attributes, name) or listed]


def _message(item: Json, side: str) -> Json:
    message = fields(item.get("message")) or item
    parts = [
        as_dict(part.get("message_content")) or part for part in dicts(message.get("contents"))
    ]
    legacy = {
        "name": message.get("function_call_name"),
        "arguments": message.get("function_call_arguments_json"),
    }
    content = message.get("content")
    blocks = dicts(decoded(content))
    if blocks and all("type" in block for block in blocks) and message.get("role") != "tool":
        # Older instrumentations write a list of content blocks as a string.
        content = blocks
    return message | {
        "role": message.get("role") or ("assistant" if side == "output" else "user"),
        "content": content or [{"type": "text"} | part for part in parts],
        "tool_calls": [as_dict(c.get("tool_call")) or c for c in dicts(message.get("tool_calls"))],
        "function_call": message.get("function_call") or (legacy if legacy["name"] else None),
    }


def numbered(attributes: Json, name: str) -> list[Json]:
    prefix = f"{name}."
    tree: Json = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and value != "__REDACTED__":
            *parents, leaf = key.removeprefix(prefix).split(".", _MAX_KEY_PARTS)
            node = tree
            for parent in parents:
                if not isinstance(node.get(parent), dict):
                    node[parent] = {}
                node = node[parent]
            node[leaf] = value
    return dicts(_with_lists({key: item for key, item in tree.items() if key.isdigit()}))


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    if node and all(key.isdigit() for key in node):
        return [_with_lists(node[key]) for key in sorted(node, key=lambda key: (len(key), key))]
    return {key: _with_lists(item) for key, item in node.items()}
