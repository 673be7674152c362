"""Patch ministack where it differs from AWS in a way that matters here.

The deployed code therefore needs no special case. The patches reach into one pinned version's
internals. Each takes the function that it replaces, and its docstring gives the difference.
"""

import json
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ministack import app
from ministack.core import iam_actions
from ministack.services import apigateway, dynamodb, lambda_svc, sqs
from ministack.services.cloudformation import changesets, engine, provisioners

from afterwrite_cli.local.home import BACKLOG_PATH
from afterwrite_prove.services.emulator import correct_dynamodb
from afterwrite_prove.triggers import filters

Original = Callable[..., Any]


def install() -> None:
    """Apply every patch, for the rest of this process's life."""
    correct_dynamodb()
    wrap(iam_actions, "dynamodb_transaction_checks", _authorize_each_statement)
    wrap(iam_actions, "extract_iam_action", _authorize_sqs_batches)
    wrap(iam_actions, "_lambda_action", _authorize_one_mapping)
    wrap(iam_actions, "extract_resource_arn", _authorize_the_stream)
    wrap(lambda_svc, "_execute_function", _retry_reported_failures)
    wrap(lambda_svc, "_sqs_esm_concurrency", _read_concurrency_as_number)
    wrap(lambda_svc, "_match_esm_filter", _filter_as_aws_does)
    wrap(sqs, "_queue_url", _keep_queue_url)
    wrap(dynamodb, "_emit_stream_event", _wake_poller)
    wrap(provisioners, "_cw_metric_alarm_record", _accept_metric_math)
    tables = provisioners._RESOURCE_HANDLERS["AWS::DynamoDB::Table"]
    tables["create"] = partial(_spare_kept_table, tables["create"])
    wrap(changesets, "_resolve_props_for_diff", _diff_by_conditions)
    wrap(apigateway, "_cors_response_headers", _read_cors_from_template)
    wrap(apigateway, "_cors_preflight_response", _read_cors_from_template)
    wrap(app, "_handle_pre_body_request", _serve_backlog)


def wrap(module: Any, name: str, correction: Callable[..., Any]) -> None:
    """Replace a module's function by `correction`, whose first argument is the original."""
    setattr(module, name, partial(correction, getattr(module, name)))


def _authorize_each_statement(
    original: Original, action: str, body: bytes, region: str, account: str
) -> Any:
    """On AWS each statement of a batch needs its own PartiQL action, on its own table."""
    if action != "dynamodb:BatchExecuteStatement":
        return original(action, body, region, account)
    texts = {statement["Statement"] for statement in json.loads(body)["Statements"]}
    tables = f"arn:aws:dynamodb:{region}:{account}:table/"
    return [
        (f"dynamodb:PartiQL{text.split()[0].title()}", tables + _table_of(text)) for text in texts
    ]


def _authorize_sqs_batches(original: Original, service: str, *request: Any) -> Any:
    """On AWS, sqs:SendMessage also covers SendMessageBatch, and so on."""
    action = original(service, *request)
    return action.removesuffix("Batch") if service == "sqs" and action else action


def _authorize_one_mapping(original: Original, method: str, path: str) -> Any:
    """On AWS, reading one mapping needs its own action, and not the one that lists them all."""
    action = original(method, path)
    is_one = action == "ListEventSourceMappings" and not path.rstrip("/").endswith("mappings")
    return "GetEventSourceMapping" if is_one else action


def _authorize_the_stream(
    original: Original, service: str, method: str, path: str, headers: Any, body: bytes, *rest: Any
) -> Any:
    """On AWS, a call that names a stream is allowed by that stream's ARN."""
    stream = json.loads(body or "{}").get("StreamArn") if service == "dynamodbstreams" else None
    return stream or original(service, method, path, headers, body, *rest)


def _table_of(statement: str) -> str:
    words = statement.split()
    after = next(n for n, word in enumerate(words) if word.upper() in {"INTO", "UPDATE", "FROM"})
    return words[after + 1].strip('"')


def _retry_reported_failures(original: Original, function: Any, event: Any) -> Any:
    """On AWS, stream records named in batchItemFailures come again. ministack would drop them."""
    result = original(function, event)
    body = result.get("body")
    if isinstance(body, dict) and body.get("batchItemFailures") and _called_by_stream_poller():
        return result | {"error": True}
    return result


def _called_by_stream_poller() -> bool:
    return "_poll_loop" in threading.current_thread().name


def _read_concurrency_as_number(original: Original, mapping: Any, *rest: Any) -> Any:
    """A parameter's value is a string, which CloudFormation converts and ministack does not."""
    if most := (mapping.get("ScalingConfig") or {}).get("MaximumConcurrency"):
        mapping["ScalingConfig"]["MaximumConcurrency"] = int(most)
    return original(mapping, *rest)


def _filter_as_aws_does(original: Original, record: Any, pattern: Any) -> Any:
    """ministack misses `exists: false` under an absent parent, and reads strings as numbers."""
    try:
        return filters.compile_pattern(pattern)(record)
    except filters.Refused:
        return original(record, pattern)


def _keep_queue_url(original: Original, name: str) -> Any:
    """A queue is filed under its first URL. After a restart on a new port, none would be polled."""
    return sqs._queue_name_to_url.get(name) or original(name)


def _accept_metric_math(original: Original, name: str, properties: Any) -> Any:
    """ministack refuses an alarm over several metrics. It keeps this one for the first of them."""
    metrics = [
        query["MetricStat"] for query in properties.get("Metrics", []) if "MetricStat" in query
    ]
    return original(
        name, properties | {"Metrics": None} | (metrics[0]["Metric"] if metrics else {})
    )


def _spare_kept_table(original: Original, logical_id: str, properties: Any, stack: str) -> Any:
    """AWS leaves a retained table alone. ministack would make an empty one over it."""
    name = properties.get("TableName") or provisioners._physical_name(
        stack, logical_id, max_len=255
    )
    if any(dynamodb._tables.get(name, {}).get("items", {}).values()):
        raise ValueError(
            f"{name} was kept with its items when it left the stack. "
            "Point the stack at it (see afterwrite pin --help), or delete it."
        )
    return original(logical_id, properties, stack)


def _diff_by_conditions(original: Original, template: Any, parameters: Any, *rest: Any) -> Any:
    """On AWS, a resource whose condition turns on or off is a change. ministack would see none."""
    holds = engine._evaluate_conditions(template, parameters)
    resolved = original(template, parameters, *rest)
    resources = resolved.get("Resources", {}).items()
    present = {name: its for name, its in resources if holds.get(its.get("Condition"), True)}
    return resolved | {"Resources": present}


def _read_cors_from_template(original: Original, settings: Any, origin: str) -> Any:
    """ministack stores a template's AllowOrigins, and then looks for allowOrigins."""
    return original({name[0].lower() + name[1:]: value for name, value in settings.items()}, origin)


def _wake_poller(original: Original, *arguments: Any, **options: Any) -> None:
    """Deliver a new stream record at once, and not at the next poll."""
    original(*arguments, **options)
    lambda_svc._esm_wake.set()


async def _serve_backlog(original: Original, method: str, path: str, *rest: Any) -> Any:
    """Report each mapping's backlog over HTTP, in place of CloudWatch's IteratorAge."""
    if path != BACKLOG_PATH:
        return await original(method, path, *rest)
    backlog = {mapping["UUID"]: _backlog(mapping) for _, _, mapping in lambda_svc._iter_all_esms()}
    return 200, {"Content-Type": "application/json"}, json.dumps(backlog).encode()


def _backlog(mapping: Any) -> dict[str, Any]:
    source = mapping["EventSourceArn"]
    if ":dynamodb:" in source:
        position = lambda_svc._dynamodb_stream_positions.get(mapping["UUID"], 0)
        records = dynamodb.stream_records_since(source.split("/")[1], position, 10**9)
        left = len(records)
        oldest = records[0]["dynamodb"]["ApproximateCreationDateTime"] if records else time.time()
    else:
        messages = list(
            sqs._queues.get(sqs._queue_url(source.split(":")[-1]), {}).get("messages", [])
        )
        ready = [message for message in messages if message["visible_at"] <= time.time()]
        left = len(ready) + lambda_svc._esm_inflight.get(mapping["UUID"], 0)
        oldest = min((message["sent_at"] for message in ready), default=time.time())
    age = max(0, int(time.time() - oldest))
    enabled = mapping.get("Enabled", True)
    return {"source": source, "records": left, "seconds": age, "enabled": enabled}
