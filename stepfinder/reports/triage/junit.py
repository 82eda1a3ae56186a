"""A triage as JUnit XML: a test case for each run, and one for each condition of the gate."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from stepfinder.console import printable
from stepfinder.triage.gate import Ruling
from stepfinder.triage.result import Triage

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def triage_junit(triage: Triage, gate: Sequence[Ruling]) -> str:
    root = Element("testsuites", name="stepfinder triage")
    runs = SubElement(root, "testsuite", name="runs")
    grouped = {run.id: (cause, run) for cause in triage.causes for run in cause.runs}
    for name, succeeded in triage.outcomes.items():
        # The class is fixed, since CI servers follow a test's history by class and name.
        case = SubElement(runs, "testcase", classname="stepfinder.runs", name=_text(name))
        if name in grouped:
            cause, run = grouped[name]
            failure = SubElement(case, "failure", message=_text(cause.title), type=_text(cause.key))
            failure.text = _text(f"{run.source or name}, step {run.step}\n{run.quote}")
        elif succeeded is None:
            SubElement(case, "skipped", message="no outcome and no finding")
    if gate:
        conditions = SubElement(root, "testsuite", name="gate")
        for ruling in gate:
            name, reasons = ruling.condition, ruling.reasons
            case = SubElement(conditions, "testcase", classname="stepfinder.gate", name=name)
            if reasons:
                tag = "failure" if ruling.status == "failed" else "error"
                failure = SubElement(case, tag, message=_text(reasons[0]), type=name)
                failure.text = _text("\n".join(reasons))
    for element in (root, *root):
        element.attrib |= {
            name: str(len(list(element.iter(tag)))) for name, tag in _COUNTED.items()
        }
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _text(raw: str) -> str:
    """XML has no way to hold control characters, or these two."""
    return printable(raw).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
