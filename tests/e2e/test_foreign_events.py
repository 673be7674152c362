import json

from tests.template.resources import events


def test_public_stream_events_crash_no_function_and_change_nothing(stack, corpus):
    files = sorted((corpus / "stream-events").glob("*.json"))
    assert len(files) >= 12
    stack.settle()
    before, failures = stack.contents(), stack.json("failures", "list")
    for function, _ in events("DynamoDB"):
        for file in files:
            reply = stack.client("lambda").invoke(
                FunctionName=stack.resource(function), Payload=file.read_text("utf-8-sig")
            )
            assert json.load(reply["Payload"]) == {"batchItemFailures": []}, (function, file.name)
    assert stack.contents() == before
    assert stack.json("failures", "list") == failures


def test_invoke_reads_a_file_with_a_byte_order_mark(stack, corpus):
    event = corpus / "stream-events/dotnet-ttl-delete-bom.json"
    process = stack.run("invoke", "FanOutMessage", "-e", event)
    assert json.loads(process.stdout) == {"batchItemFailures": []}
    assert "batch done" in process.stderr
