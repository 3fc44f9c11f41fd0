"""Which cases share a geometry, and which geometries go to training, validation and testing."""

import hashlib
import warnings
from collections.abc import Hashable, Sequence

SPLITS = ("train", "val", "test")
HELD_OUT = 0.1


def connect(count: int, *keys: Sequence[Hashable]) -> list[int]:
    """Number the groups of items that are joined by an equal entry in any of `keys`."""
    parent = list(range(count))

    def root(item: int) -> int:
        while parent[item] != item:
            parent[item] = parent[parent[item]]
            item = parent[item]
        return item

    for key in keys:
        first: dict[Hashable, int] = {}
        for item, value in enumerate(key):
            parent[root(item)] = root(first.setdefault(value, item))
    numbers: dict[int, int] = {}
    return [numbers.setdefault(root(item), len(numbers)) for item in range(count)]


def draw_splits(
    groups: Sequence[int], given: Sequence[str], identities: Sequence[str], seed: int
) -> tuple[list[str], frozenset[str]]:
    """Each item's split, and the names of the splits that were drawn rather than given.

    An item with no split takes that of its group. Where no item is in val or test, that split gets
    a tenth of the groups that are unassigned or in train, the unassigned first; the rest train.
    Groups are ranked by a hash of the seed and an identity, so the items' order plays no part.
    """
    labels: dict[int, set[str]] = {}
    rank: dict[int, bytes] = {}
    for group, label, identity in zip(groups, given, identities, strict=True):
        labels.setdefault(group, set()).update([label] if label else [])
        ticket = hashlib.sha256(f"{seed} {identity}".encode()).digest()
        rank[group] = min(ticket, rank.get(group, ticket))
    shared = sum(len(found) > 1 for found in labels.values())
    if shared and len(labels) > 1:
        warnings.warn(
            f"The split column puts {shared} of {len(labels)} geometries in more than one split, "
            "so their errors are not those of unseen shapes.",
            stacklevel=2,
        )

    pool = [group for group, found in labels.items() if found <= {"train"}]
    pool.sort(key=lambda group: (bool(labels[group]), rank[group]))
    size = max(1, round(HELD_OUT * len(pool)))
    drawn: dict[int, str] = {}
    for name in ("test", "val"):
        if name not in given and len(pool) > size and (name == "test" or len(labels) > 2):
            drawn.update(dict.fromkeys(pool[:size], name))
            pool = pool[size:]
    splits = [
        drawn.get(group) or label or min(labels[group], key=SPLITS.index, default="train")
        for group, label in zip(groups, given, strict=True)
    ]
    return splits, frozenset(splits).difference(given)
