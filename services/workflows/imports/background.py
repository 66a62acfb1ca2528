"""An import that goes on when the page that started it is closed."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from services.workflows.imports.importing import FileImport


class BackgroundImport:
    """Runs an import in a thread, so that it goes on when its page is closed."""

    def __init__(self, job: FileImport[Any]) -> None:
        self.done = 0
        # None while the file is being checked.
        self.total: int | None = None
        thread = ThreadPoolExecutor(1, "import")
        self.outcome = thread.submit(job.run, self._note)
        thread.shutdown(wait=False)

    def _note(self, done: int, total: int | None) -> None:
        self.done, self.total = done, total
