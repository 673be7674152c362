"""Ask a function that is made of `afterwrite.reactions` about its state, and report that."""

from afterwrite.core.batching import Unfinished
from afterwrite.core.items import Item
from afterwrite.reactions.kind import FACTS_VARIABLE
from afterwrite.reactions.requests import FIELD
from afterwrite_cli.output import Refusal, counted
from afterwrite_cli.report import Report
from afterwrite_cli.stack import Stack


def functions_with_reactions(stack: Stack) -> list[str]:
    """List the functions that have a table for facts, as each `Reactions` handler must."""
    return [name for name in sorted(stack.functions) if FACTS_VARIABLE in stack.environment(name)]


def chosen_functions(stack: Stack, function: str | None = None) -> list[str]:
    """Give the function that the user named, or else all that have reactions. None is refused."""
    if function:
        stack.require_function(function)
    if chosen := [name for name in functions_with_reactions(stack) if function in (None, name)]:
        return chosen
    raise Refusal(
        f"{function or stack.name} has no handler made with afterwrite.reactions, or it lacks the "
        f"variable {FACTS_VARIABLE}. For afterwrite's own parts, run: afterwrite verify --repair"
    )


def ask(stack: Stack, function: str, question: str, **details: object) -> Item:
    """Invoke the function with a request. Raises Unfinished for a fault that may pass."""
    result = stack.invoke(function, {FIELD: {"ask": question, **details}})
    reply = result.response if isinstance(result.response, dict) else {}
    if result.failed:
        cause = reply.get("errorMessage", "no reason given")
        raise Unfinished(f"{function} crashed ({cause}); see afterwrite logs {function}")
    if "error" in reply:
        raise (Unfinished if reply["mayPass"] else Refusal)(f"{function}: {reply['error']}")
    if not reply.get("answered"):
        raise Refusal(f"{function} has {FACTS_VARIABLE}, but its handler is no Reactions.")
    return reply


def reaction_report(stack: Stack) -> Report | None:
    """Report totals that wait, effects that are unknown, and streams that are not connected."""
    states = {name: ask(stack, name, "state") for name in functions_with_reactions(stack)}
    needs_attention = []
    for function, state in states.items():
        sources = " ".join(each.get("EventSourceArn", "") for each in stack.mappings(function))
        needs_attention += [
            f"{function} does not get the stream of {table}: add it to the function's Events, "
            f"deploy, then afterwrite backfill {function}"
            for table in state["streams"]
            if f":table/{table}/stream/" not in sources
        ]
        needs_attention += [
            f"the total {name} waits for its backfill: afterwrite backfill {function}"
            for name in state["waiting"]
        ]
        if unknown := len(state["unknown"]):
            effects = counted(unknown, "effect")
            needs_attention.append(f"{effects} of {function} unknown: afterwrite effects list")
    fields = {
        function: {"names": its["reactions"], "waiting": its["waiting"], "unknown": its["unknown"]}
        for function, its in states.items()
    }
    names = ", ".join(name for state in states.values() for name in state["reactions"])
    return Report({"reactions": fields}, {"Reactions": names}, needs_attention) if states else None
