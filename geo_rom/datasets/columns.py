"""Telling the parameters of cases.csv from its times, notes and run numbers."""

import re
import warnings
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from geo_rom.datasets.delimited import Delimited, is_number
from geo_rom.datasets.options import OPTIONS_FILE, Options, match_name
from geo_rom.datasets.problems import listed

FILE_HEADERS = ("file", "filename", "file name", "file_name")

_RUN = "run|case|sim|simulation|job|experiment|design ?point"
_PERHAPS_RUN = "sample|trial|design|row|test|variant|seed|serial"
_THING = f"{_RUN}|{_PERHAPS_RUN}|dp|geometry|geom|shape|mesh|model|file|config|result|output|out"
_COUNT = "id|idx|index|no|nr|num|number|#"
_ID_NAME = re.compile(rf"|id|idx|index|#|unnamed: 0|{_RUN}|(?:{_THING}) ?(?:{_COUNT})")
_PERHAPS_ID_NAME = re.compile(rf"{_PERHAPS_RUN}|{_COUNT}|.+ (?:id|idx|#)")
_STEP_NAME = re.compile(rf"(?:(?:time ?)?step|iter|iteration|frame|snapshot) ?(?:{_COUNT})?")
_TIME_NAME = re.compile(r"time ?(?:[\[(]\w+[\])]|m?s)?|t ?[\[(]m?s[\])]")
_NOTE_NAME = re.compile(r"(?:.+ )?(?:note|comment|remark|description|name|label|date|author)s?")
_NUMBERED_FILE = re.compile(rf"(?<![a-z])(?:{_THING})[ _.-]?(\d+)")
_WITH_UNIT = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]?\d+)? ?(?:%|°\w?|[^\W\d][\w/^²³·]{0,6})")
_MISSING = {"", "-", "nan", "na", "n/a", "#n/a", "null", "none", "inf", "-inf"}


@dataclass
class Columns:
    """The columns of a table by role. Numbers are NaN where `problems` reports a bad cell."""

    files: list[str]
    splits: list[str]
    times: np.ndarray | None = None
    parameters: dict[str, np.ndarray] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    """Why each of the other columns is not a parameter."""
    problems: list[str] = field(default_factory=list)


def classify(table: Delimited, options: Options) -> Columns:
    """Give each column its role, and report those whose role is in doubt."""
    header, lower = table.header, [name.lower() for name in table.header]
    file = next(lower.index(name) for name in FILE_HEADERS if name in lower)
    split = lower.index("split") if "split" in lower else None
    blank = [""] * len(table.lines)
    found = Columns(table.columns[file], blank if split is None else table.columns[split])
    twice = [name for name, count in Counter(header).items() if name and count > 1]
    twice += [name for name in (lower[file], "split") if lower.count(name) > 1]
    for name in twice:
        found.problems.append(f"Two columns of cases.csv are named {name}. Rename one.")
    for name in (*options.parameters, *options.ignore, *filter(None, [options.time])):
        if match_name(name, header) is None:
            found.problems.append(f"cases.csv has no column {name!r}. It has {listed(header)}.")

    named = (*options.parameters, *options.linear, *(options.geometry or ()))
    declared = {match_name(name, header) for name in named}
    ignored = {match_name(name, header) for name in options.ignore}
    time = match_name(options.time or "t", header)
    if options.time is None and time in declared | ignored:
        time = None
    elif options.time is None and time == "T":
        time = None
        if header[file] != lower[file]:
            found.problems.append(
                "The column T of cases.csv may be time or a parameter such as temperature. "
                f'Name it t for time, or put parameters = ["T"] in {OPTIONS_FILE}.'
            )

    counters = []
    for i, (name, cells) in enumerate(zip(header, table.columns, strict=True)):
        if i in (file, split) or not (name or any(cells)):
            continue
        if name == time:
            found.times = _numbers(table, i, found.problems)
        elif name in ignored:
            found.ignored[name] = "ignored by option"
        elif not name and any(map(is_number, cells)) and (i or not "".join(cells).isdecimal()):
            found.problems.append(f"Column {i + 1} of cases.csv has numbers but no name. Add one.")
        elif name not in declared and (reason := _not_a_parameter(table, i, time is not None)):
            found.ignored[name or f"column {i + 1}"] = reason
        else:
            found.parameters[name] = _numbers(table, i, found.problems)
            if name not in declared and all(cell.isdecimal() and len(cell) < 16 for cell in cells):
                counters.append(name)
    _question_counters(counters, found)
    for name, values in found.parameters.items():
        if (
            not time
            and name not in declared
            and _TIME_NAME.fullmatch(_words(name))
            and np.ptp(values)
        ):
            found.problems.append(
                f"The column {name} of cases.csv may be the time of each row's file. Put time = "
                f'"{name}" in {OPTIONS_FILE} if it is, or else name it under parameters or ignore.'
            )
    return found


def _words(name: str) -> str:
    return re.sub(r"[\s_.-]+", " ", re.sub("([a-z])([A-Z])", r"\1 \2", name)).lower().strip()


def _not_a_parameter(table: Delimited, column: int, timed: bool) -> str | None:
    """Why a column is surely no parameter. One that mixes numbers and text may be a faulty one."""
    name = table.header[column]
    words = _words(name)
    filled = [cell for cell in table.columns[column] if cell.lower() not in _MISSING]
    if not filled:
        return "empty"
    if _NOTE_NAME.fullmatch(words):
        return "text"
    # ID in capitals is also an inner diameter.
    is_id = name != "ID" and (_ID_NAME.fullmatch(words) or (timed and _STEP_NAME.fullmatch(words)))
    if not any(map(is_number, filled)):
        measured = 2 * sum(bool(_WITH_UNIT.fullmatch(cell)) for cell in filled) > len(filled)
        return None if measured and len(set(filled)) > 1 and not is_id else "text"
    if is_id or _PERHAPS_ID_NAME.fullmatch(words):
        values = table.numbers(column)
        counts = len(set(values)) == len(values) and _is_dense(values, 1)
        if not (values[np.isfinite(values)] % 1).any() and (is_id or counts):
            return "run number"
    return None


def _numbers(table: Delimited, column: int, problems: list[str]) -> np.ndarray:
    values, name = table.numbers(column), table.header[column]
    bad = np.flatnonzero(~np.isfinite(values))
    if len(bad):
        cell = table.columns[column][bad[0]]
        if is_number(cell) and np.isnan(values[bad[0]]):
            cause = f"{cell!r}, but the decimal mark is unclear"
            remedy = f'Use one mark throughout, or put decimal = "." or "," in {OPTIONS_FILE}.'
        else:
            cause = f"{cell!r}, not a finite number" if cell else "empty"
            remedy = f'Give a plain number, or put ignore = ["{name}"] in {OPTIONS_FILE}.'
        others = [table.lines[row] for row in bad[1:]]
        also = f" (likewise on line {listed(others)})" if others else ""
        problems.append(f"cases.csv, line {table.lines[bad[0]]}: {name} is {cause}{also}. {remedy}")
    return values


def _is_dense(values: np.ndarray, start: float) -> bool:
    """Whether the values count up from at most `start`, allowing for some failed runs."""
    distinct = np.unique(values)
    return bool(distinct[0] <= start and np.ptp(distinct) + 1 <= 1.5 * len(distinct))


def _question_counters(names: list[str], found: Columns) -> None:
    """Report columns of whole numbers that are named like ids, or seem to count the cases."""
    cases = len(set(zip(*found.parameters.values(), strict=True))) if names else 0
    varying = sum(np.ptp(values) > 0 for values in found.parameters.values())
    for name in names:
        values = found.parameters[name]
        named = _PERHAPS_ID_NAME.fullmatch(_words(name)) and np.ptp(values) > 0
        if not (named or _counts_cases(values, cases, found.files)):
            continue
        doubt = (
            f"The column {name} of cases.csv looks like a run number. Put "
            f'ignore = ["{name}"] in {OPTIONS_FILE} if it is one, or else parameters = ["{name}"].'
        )
        if varying > 1:
            found.problems.append(doubt)
        else:
            warnings.warn(f"{doubt} Nothing else varies, so it is a parameter.", stacklevel=2)


def _counts_cases(values: np.ndarray, cases: int, files: list[str]) -> bool:
    """Whether each case has its own value, and these count up or are the files' run numbers."""
    distinct = np.unique(values)
    if len(distinct) < max(cases, 3):
        return False
    in_file_names = all(
        value in map(int, _NUMBERED_FILE.findall(file.lower()))
        for value, file in zip(values, files, strict=True)
    )
    in_ones = np.gcd.reduce(np.diff(distinct).astype(np.int64)) == 1
    return _is_dense(values, np.inf if cases >= 8 else 1) or bool(in_file_names and in_ones)
