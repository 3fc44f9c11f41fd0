from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from geo_rom.datasets.splits import connect, draw_splits


def draw(labels, seed=0, groups=None):
    groups = range(len(labels)) if groups is None else groups
    return draw_splits(groups, labels, [str(i) for i in range(len(labels))], seed)


@pytest.mark.parametrize(
    ("labels", "counts", "drawn"),
    [
        ([""] * 100, (80, 10, 10), {"train", "val", "test"}),
        ([""] * 3, (1, 1, 1), {"train", "val", "test"}),
        ([""] * 2, (1, 0, 1), {"train", "test"}),
        ([""], (1, 0, 0), {"train"}),
        (["train"] * 36 + ["test"] * 85, (32, 4, 85), {"val"}),
        (["train", "train", "test"], (1, 1, 1), {"val"}),
        (["train"] * 20 + ["val"], (18, 1, 2), {"test"}),
        ([""] * 20 + ["test"], (18, 2, 1), {"train", "val"}),
        (["train", "val", "test", ""], (2, 1, 1), set()),
        (["test"] * 5, (0, 0, 5), set()),
    ],
)
def test_only_what_is_lacking_is_drawn(labels, counts, drawn):
    splits, names = draw(labels)
    found = Counter(splits)
    assert (found["train"], found["val"], found["test"]) == counts
    assert names == drawn
    assert all(
        s == label for s, label in zip(splits, labels, strict=True) if label in ("val", "test")
    )


@given(st.permutations(range(40)), st.integers(0, 99))
def test_the_draw_keeps_groups_whole_and_ignores_order(order, seed):
    expected, _ = draw([""] * 40, seed, [i // 2 for i in range(40)])
    groups = connect(40, [i // 2 for i in order])
    splits, _ = draw_splits(groups, [""] * 40, [str(i) for i in order], seed)
    assert splits == [expected[i] for i in order]
    assert expected[::2] == expected[1::2]


def test_the_seed_changes_the_draw():
    assert draw([""] * 50, 0)[0] != draw([""] * 50, 1)[0]


def test_an_unlabelled_case_follows_its_geometry():
    assert draw(["test", "", "train", "val"], groups=[0, 0, 1, 2])[0][1] == "test"


def test_a_geometry_given_to_two_splits_is_kept_and_reported():
    with pytest.warns(UserWarning, match="more than one split"):
        splits, _ = draw(["train", "test", "val"], groups=[0, 0, 1])
    assert splits == ["train", "test", "val"]


def test_groups_join_through_any_key():
    assert connect(5, "aabcd", "vwwxx") == [0, 0, 0, 1, 1]
