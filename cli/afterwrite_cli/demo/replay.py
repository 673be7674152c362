"""The streams' records, delivered all over again."""

from afterwrite.chat.inbox.notices import is_notice
from afterwrite.core.items import Item
from afterwrite.core.table import Table
from afterwrite_cli.demo.story import Story
from afterwrite_cli.local import streams

READERS = ("UpdatePropertyStatus", "UpdateTenantStatus", "FanOutMessage")


def every_record(story: Story) -> None:
    stack = story.stack
    story.scene("Every rentals and chat record is delivered again, newest first")
    tables = [Table(stack.settings[f"{name}_TABLE"]) for name in ("TENANTS", "SMS", "INBOX")]
    before, texts = list(map(_contents, tables)), len(story.texts())
    replayed = handled = 0
    for function in READERS:
        records = list(streams.records(stack.mappings(function)[0]["EventSourceArn"]))
        result = stack.invoke(function, {"Records": records[::-1]})
        replayed += len(records)
        handled += len(records) * (result.response == {"batchItemFailures": []})
    stack.catch_up()
    after = list(map(_contents, tables))
    changed = sum(item not in old for old, new in zip(before, after, strict=True) for item in new)
    story.check("replayed", f"{handled} records", handled == replayed > 0)
    story.check("changed", f"{changed} items", before == after)
    story.check("sent", f"{len(story.texts()) - texts} texts", len(story.texts()) == texts)


def _contents(table: Table) -> list[Item]:
    """Without notices: a replay may ask a device to read something again, which changes nothing."""
    return [item for item in table.items() if not is_notice(item)]
