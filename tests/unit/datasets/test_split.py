from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reelcheck.datasets.split import Member, assign_sides
from reelcheck.errors import InputError


def split(members, fraction=0.5, salt="salt", **options):
    return assign_sides(members, salt=salt, pilot_fraction=fraction, source="q.csv", **options)


def videos(count):
    return [Member(f"v{number}") for number in range(count)]


def pilot(sides):
    return {group for group, side in sides.items() if side == "pilot"}


def test_the_split_is_fixed_by_the_salt():
    assert pilot(split(videos(6), salt="reelcheck")) == {"v0", "v2", "v4"}
    assert split(videos(40)) != split(videos(40), salt="other")


@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=6),
    st.sampled_from([0.1, 0.29, 0.5]),
    st.randoms(),
)
def test_collections_are_balanced_whatever_the_order(sizes, fraction, random):
    members = [Member(f"{c}/{v}", str(c)) for c, size in enumerate(sizes) for v in range(size)]
    sides = split(members, fraction)
    counts = Counter(group.partition("/")[0] for group in pilot(sides))
    assert counts.total() == sum(sizes) * round(100 * fraction) // 100
    assert all(abs(counts[str(c)] - size * fraction) < 1 for c, size in enumerate(sizes))
    assert split(random.sample(members * 2, 2 * len(members)), fraction) == sides


@given(st.integers(1, 30), st.integers(0, 30))
def test_a_growing_dataset_keeps_each_video_on_its_side(count, more):
    before = split(videos(count))
    after = split(videos(count + more), earlier=before)
    assert before.items() <= after.items()
    assert len(pilot(after)) == (count + more) // 2


def test_a_given_split_is_kept():
    members = [Member("a", side="test"), Member("a"), Member("b", side="pilot")]
    assert split(members, earlier={"a": "pilot"}) == {"a": "test", "b": "pilot"}


def test_a_given_split_may_neither_cut_a_video_nor_leave_one_out():
    with pytest.raises(InputError, match=r"(?s)'a' is in both.*'b' has answers but no split"):
        split([Member("a", side="test"), Member("a", side="pilot"), Member("b")])
