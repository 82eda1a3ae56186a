import json
from pathlib import Path

from stepfinder.cli.main import main

ROOT = Path(__file__).parents[2]
FAILED_RUN = ROOT / "examples/failed_run.json"
MESSAGES = json.loads(FAILED_RUN.read_text())["messages"]
CLEAN = [{"role": "user", "content": "Say hello."}, {"role": "assistant", "content": "Hello."}]

ERROR = "Error: the stock service has no record of that SKU"


def looping_agent():
    """(kind, name, input, output) for an agent that repeats a call which keeps failing."""
    messages = [{"role": "user", "content": "How many WF-220 filters are in stock?"}]
    for number in range(4):
        function = {"name": "get_stock", "arguments": '{"sku": "WF-220"}'}
        call = {"id": f"call_{number}", "type": "function", "function": function}
        reply = {"role": "assistant", "content": None, "tool_calls": [call]}
        yield "LLM", "chat", {"messages": list(messages)}, reply
        yield "TOOL", "get_stock", {"sku": "WF-220"}, ERROR
        messages += [reply, {"role": "tool", "tool_call_id": call["id"], "content": ERROR}]
    yield "LLM", "chat", {"messages": messages}, {"role": "assistant", "content": "I can't tell."}


def attributed(capsys, log, *options):
    assert main(["attribute", str(log), "--json", *options]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def exporter(server, url, folder, capsys):
    def export(lines, *options, url=url):
        results = folder / "results.jsonl"
        results.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        status = main(["export", server, str(results), "--url", url, *options])
        return status, "".join(capsys.readouterr())

    return export
