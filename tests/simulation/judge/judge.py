"""Asks paydesk what people ask it. It may answer "cannot tell", but never something false."""

from tests.simulation.judge import all_clears, matches, objects, traces
from tests.simulation.judge.totals import Totals


class Judge:
    """Runs every check of paydesk's answers. Each violation starts with its kind."""

    def __init__(self, scene):
        self._scene, self._totals = scene, Totals(scene)

    def ask(self, *, must_tell):
        """With `must_tell`, paydesk has all the evidence, and needless doubt is a violation too."""
        for part in (traces, objects, matches, all_clears):
            yield from part.judge(self._scene, must_tell)
        yield from self._totals.judge(must_tell)

    def look_at_close(self):
        """Checks a new close at once, against what had reached paydesk when it was made."""
        yield from self._totals.judge_new_close()
