from hypothesis import given
from hypothesis import strategies as st

from afterwrite.core.changes import version_at
from afterwrite.core.engine.facts import Fact, Filing, Group, Version, with_filings


def filed(versions, most=20):
    fact = Fact("key")
    for version in versions:
        fact = with_filings(fact, [Filing(Group("kind", "id"), "key", version)], most)
    return list(fact.versions)


def recorded(second, value):
    return Version(version_at(second, "1"), value)


def found(second, value):
    return Version(version_at(second), value, found=True)


@given(
    st.lists(st.none() | st.integers(0, 2), min_size=1, max_size=8), st.integers(1, 4), st.randoms()
)
def test_records_give_one_fact_in_any_order_and_however_often(values, most, random):
    records = [recorded(second, value) for second, value in enumerate(values)]
    shuffled = random.sample(records * 2, 2 * len(records))
    assert filed(shuffled, most) == filed(records, most)
    assert filed(shuffled, most)[-1] == records[-1]


def test_the_first_version_outlives_later_ones():
    assert [version.value for version in filed((recorded(n, n) for n in range(9)), 3)] == [0, 7, 8]


def test_a_found_version_gives_way_to_its_own_record():
    assert filed([found(100, "a"), recorded(5, "a")]) == [recorded(5, "a")]
    assert filed([found(100, "a"), recorded(105, "a")]) == [recorded(105, "a")]


def test_a_found_version_outranks_older_records_but_not_later_ones():
    assert filed([found(100, "b"), recorded(5, "a")], 1) == [found(100, "b")]
    assert filed([found(100, "b"), recorded(100, "c")], 1) == [recorded(100, "c")]


def test_a_record_that_reads_differently_now_replaces_itself():
    assert filed([recorded(1, "unreadable"), recorded(1, "paid")]) == [recorded(1, "paid")]


def test_an_old_image_lies_between_its_record_and_the_one_before():
    earlier, record = version_at(7, "41"), version_at(7, "42")
    assert earlier < Version.old_image(record, "a").id < record


def test_a_found_version_stays_if_the_item_is_changed_and_changed_back():
    edits = recorded(101, "b"), recorded(102, "a")
    old_images = (Version.old_image(edit.id, old) for edit, old in zip(edits, "ab", strict=True))
    assert filed([found(100, "a"), *old_images, *edits])[0] == found(100, "a")
