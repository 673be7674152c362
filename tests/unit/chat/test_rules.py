from hypothesis import given
from hypothesis import strategies as st

from afterwrite.chat.fan_out.messages import rules
from afterwrite.chat.fan_out.messages.changes import MessageChange
from afterwrite.chat.items import Message, Ref
from afterwrite.core.changes import version_at

NOW, STAMP = 1768471200, "2026-01-15T10:00:00.000000Z"
REF = Ref("flat", "message_1")


def change(number, text):
    message = None if text is None else Message(sender="ada", stamp=STAMP, text=text)
    return MessageChange(REF, message, version_at(NOW + number), NOW + number, number == 0)


def after(history):
    state = None
    for each in history:
        state = rules.revised(state, rules.advance(state, each))
    return state


@given(st.lists(st.sampled_from(["a", "b", None]), min_size=1, max_size=5), st.data())
def test_changes_in_any_order_and_repeated_give_the_last_word(texts, data):
    history = [change(number, text) for number, text in enumerate(texts)]
    clean, shuffled = after(history), after(data.draw(st.permutations(history * 2)))
    assert shuffled.message == history[-1].message
    assert (shuffled.position, shuffled.written_at) == (clean.position, NOW)


def test_the_revision_rises_only_when_a_copy_would_differ():
    history = [change(0, "a"), change(1, "a"), change(2, "b"), change(0, "a"), change(3, None)]
    assert [after(history[:count]).revision for count in range(1, 6)] == [1, 1, 2, 2, 3]


def test_a_deleted_message_keeps_its_home_for_a_tombstone():
    sent, deleted = after([change(0, "hi")]), after([change(0, "hi"), change(1, None)])
    assert (deleted.position, deleted.home) == (None, sent.position)


def test_a_deletion_or_an_erasure_spares_what_is_written_after_it():
    sent = after([change(5, "hi")])
    assert rules.voided(sent, version_at(NOW + 6), None).message is None
    assert rules.voided(sent, None, rules.Erased(NOW + 5, since=NOW + 5)).message is None
    assert rules.voided(sent, version_at(NOW + 4), rules.Erased(NOW + 4)) == sent
    assert rules.voided(sent, None, rules.Erased(NOW + 9, since=NOW + 6)) == sent


def api_change(number):
    """The API's send, or its edit after that many seconds."""
    edited = f"2026-01-15T10:00:{number:02}.000000Z" if number else None
    signed = {"sent_by_api": True, "api_revision": number + 1, "api_edited_at": edited}
    message = Message(sender="ada", stamp=STAMP, text=str(number), **signed)
    return MessageChange(REF, message, version_at(NOW + number), NOW + number, number == 0)


@given(st.integers(1, 6), st.data())
def test_every_undelivered_wording_of_the_apis_is_kept_in_order_however_they_come(count, data):
    history = list(map(api_change, range(count)))
    state = after(data.draw(st.permutations(history * 2)))
    wordings = state.wordings()[::-1]
    assert [each.message for each in wordings] == [each.message for each in history]
    assert [each.revision for each in wordings] == list(range(1, count + 1))
    assert after([*history, change(count, None)]).earlier == ()


def test_of_many_wordings_the_first_and_the_newest_are_kept():
    state = after(map(api_change, range(20)))
    assert [int(each.message.text) for each in state.earlier] == [0, *range(12, 19)]
