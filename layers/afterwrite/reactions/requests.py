"""Answer the `afterwrite` command, which invokes the function with {"afterwrite": {"ask": ...}}.

The command steers a backfill, and the function does its work, a page of a scan for each request.
"""

from collections.abc import Mapping, Sequence

from afterwrite.core.audit import Drift
from afterwrite.core.engine.run import Engine, Run
from afterwrite.core.errors import BadRecord, BadSetting, error_code, explain, may_pass
from afterwrite.core.isolation import attempt_together
from afterwrite.core.items import Item, as_json_value
from afterwrite.core.table import Page
from afterwrite.core.telemetry import log_fault
from afterwrite.reactions import effects
from afterwrite.reactions.items import decode, encode
from afterwrite.reactions.kind import Check, Kind, Step, facts_table
from afterwrite.reactions.totals import Total

FIELD = "afterwrite"
LAST_BACKFILL = {"PK": "backfill", "SK": "last"}

Named = Mapping[str, Kind]


def answer(reactions: Named, request: Item) -> Item:
    """Reply to one request. An error is a reply too, since the command is there to report it."""
    answers = {"plan": _plan, "begin": _begin, "page": _page, "state": _state, "resolve": _resolve}
    try:
        return {"answered": True, **as_json_value(answers[request["ask"]](reactions, request))}
    except Exception as error:
        log_fault("a request failed", error)
        is_wiring = isinstance(error, BadSetting) or "AccessDenied" in error_code(error)
        return {"error": explain(error), "mayPass": may_pass(error) and not is_wiring}


def last_backfill() -> str:
    """Give the version at which the latest backfill began, or one below all if there was none."""
    return str((facts_table().get(LAST_BACKFILL) or {}).get("version", ""))


def _plan(reactions: Named, _: Item) -> Item:
    steps = [
        {"reaction": name, "number": number, "label": step.label, "fires": step.fires}
        | {"table": step.table and step.table.name, "writeUnits": step.write_units}
        for name, reaction in reactions.items()
        for number, step in enumerate(reaction.steps())
    ]
    return {"steps": steps}


def _begin(_: Named, __: Item) -> Item:
    facts_table().put(LAST_BACKFILL | {"version": facts_table().repair_version(LAST_BACKFILL)})
    return {}


def _page(reactions: Named, request: Item) -> Item:
    step = reactions[request["reaction"]].steps()[request["number"]]
    repair = request["repair"]
    check = Check(Run(Engine(facts_table(), {}), is_dry=not repair).now, repair)
    if step.table is None:
        page, drift = Page([], None), step.check([], check)
    else:
        after = decode(request["after"]) if request["after"] else None
        options = {"page_size": request["size"], "segment": request["segment"]}
        page = next(step.table.pages(where=step.where, after=after, **options))
        drift = _check_each(step, page.items, check, reactions[request["reaction"]])
    return {
        "items": len(page.items),
        "drift": [vars(each) for each in drift],
        "after": page.next and encode(page.next),
    }


def _check_each(step: Step, items: Sequence[Item], check: Check, reaction: Kind) -> list[Drift]:
    """An item that cannot be checked or mended is named, and the rest goes on."""
    drift: list[Drift] = []
    failed = list(attempt_together(lambda some: drift.extend(step.check(some, check)), items))
    tables = [use.items for use in (*reaction.reads, reaction.writes) if use]
    scanned = next((each for each in tables if each.table == step.table), None)
    for item, error in failed:
        key = scanned.key_of(item) if scanned else item.get("source", {})
        drift.append(Drift(key, explain(error), repairable=False))
    return drift


def _state(reactions: Named, _: Item) -> Item:
    read = [use.items for one in reactions.values() for use in one.reads]
    read += [one.mends for one in reactions.values() if one.mends]
    totals = (one for one in reactions.values() if isinstance(one, Total))
    return {
        "reactions": list(reactions),
        "streams": sorted({items.table.name for items in read}),
        "waiting": [total.name for total in totals if total.is_waiting()],
        "unknown": [
            {"id": effects.effect_id(row), "reaction": row["reaction"], "keys": decode(row["key"])}
            | {"reason": row["reason"]}
            for row in effects.unknown_effects()
        ],
    }


def _resolve(_: Named, request: Item) -> Item:
    rows = {effects.effect_id(row): row for row in effects.unknown_effects()}
    if missing := set(request["ids"]) - rows.keys():
        raise BadRecord(f"no effect {min(missing)} is unknown")
    for effect_id in request["ids"]:
        effects.resolve(rows[effect_id], again=request["again"])
    return {}
