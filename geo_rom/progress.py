"""Progress bars, on standard error so that standard output stays parseable."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


def progress_bar(enabled: bool = True) -> Progress:
    """A bar with its task's description, the share done and the time left."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        disable=not enabled,
        redirect_stdout=False,
        refresh_per_second=2,
    )
