"""Collecting everything that is wrong with a data set into one message."""

from collections.abc import Iterable, Sequence

from geo_rom.errors import InputError

MAX_PROBLEMS = 40


def listed(names: Iterable[object], limit: int = 12) -> str:
    """The first few names, and how many more there are."""
    names = [str(name) for name in names]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest if names else "none"


def refuse(source: object, problems: Sequence[str]) -> None:
    """Raise one error that lists the problems, if there are any."""
    problems = list(dict.fromkeys(problems))
    if len(problems) == 1:
        raise InputError(f"{source}: {problems[0]}")
    if problems:
        lines = [f"{source} has {len(problems)} problems:", *problems[:MAX_PROBLEMS]]
        if len(problems) > MAX_PROBLEMS:
            lines.append(f"... and {len(problems) - MAX_PROBLEMS} more.")
        raise InputError("\n- ".join(lines))
