"""What the successful runs of one task did, for its failed runs to be held against."""

from stepfinder.triage.run_record import RunRecord, Suspect


class PassingTrials:
    def __init__(self, first: RunRecord) -> None:
        self._always, self._always_changed = first.tools, first.changing_tools
        self._ever: set[str] = set()
        self._calls: set[str] = set()

    def add(self, run: RunRecord) -> None:
        self._always &= run.tools
        self._always_changed &= run.changing_tools
        self._ever |= run.tools
        self._calls |= run.calls

    def made(self, suspect: Suspect) -> bool:
        return bool(suspect.calls) and suspect.calls <= self._calls

    def missing_calls(self, run: RunRecord) -> list[str]:
        # A change that was never made explains a failure better than a look-up that was not.
        missing = (self._always_changed - run.tools) or (self._always - run.tools)
        return [f"never call `{tool}`, which every passing trial does" for tool in missing]

    def odd_calls(self, suspect: Suspect) -> list[str]:
        if not suspect.calls or self.made(suspect):
            return []
        if suspect.tool not in self._ever:
            return ["call it where no passing trial does"]
        # Good runs search and read in many ways, so only a call with an effect is telling.
        return ["give it arguments that no passing trial does"] if suspect.changes else []
