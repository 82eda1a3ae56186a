import re
from pathlib import Path

from stepfinder.data.simulation import Scenario

ROOT = Path(__file__).parents[2]


def test_the_examples_in_the_manual_run_and_say_what_it_says(monkeypatch):
    monkeypatch.chdir(ROOT)
    page, names = Path("docs/checking.md").read_text(encoding="utf-8"), {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert any(f"`{reason}`" in page for reason in names["attribution"].candidates[0].reasons)
    assert names["result"].step == Scenario(3).failed().label.step
