"""Projects as they come: nested, built by other tools, fed from elsewhere, or with no template."""

import json
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.prove.projects import (
    COPY,
    COUNT,
    TO_A_BUCKET,
    A,
    attribute,
    code,
    each_record,
    function,
    mapping,
    project,
    prove,
    queue_mapping,
    resource,
    rule,
    table,
    write,
)

pytestmark = pytest.mark.usefixtures("folder")

DOUBLED = ["doubled:Results.n"]
TEXT = {"Type": "String"}


def test_a_nested_application_is_judged_beside_its_parent():
    stream = {"Stream": {"Ref": "Stream"}, "StartingPosition": "LATEST"}
    counter = resource(
        "Serverless::Function",
        **{"Runtime": "python3.12", "Handler": "app.handler", "CodeUri": "src", "Role": "any"},
        Environment={"Variables": {"RESULTS": {"Ref": "Results"}}},
        Events={"Orders": {"Type": "DynamoDB", "Properties": stream}},
    )
    inner = {"Counter": counter, "Results": table()}
    write("counts/template.json", {"Parameters": {"Stream": TEXT}, "Resources": inner})
    code(each_record(COUNT), "counts/src/app.py")
    outputs = {"Stream": {"Value": attribute("Orders.StreamArn")}}
    write("data.json", {"Resources": {"Orders": table()}, "Outputs": outputs})
    stream = attribute("Data.Outputs.Stream")
    project(
        each_record(COPY),
        Counts=resource(
            "Serverless::Application",
            Location="counts/template.json",
            Parameters={"Stream": stream},
        ),
        Data=resource("CloudFormation::Stack", TemplateURL="data.json"),
        Orders=None,
        Reads=mapping(stream=stream),
    )
    (finding,) = prove()["findings"]
    assert (finding["function"], finding["name"]) == ("Counter", "doubled:Counts-Results.n")
    assert finding["file"] == "counts/src/app.py"


@pytest.mark.parametrize("metadata", [{"aws:asset:path": "asset.f00"}, {}])
def test_cdks_stacks_are_read_together(metadata):
    code(each_record(COUNT), "cdk.out/asset.f00/app.py")
    stream = {"Value": attribute("Orders315BB997.StreamArn"), "Export": {"Name": "Data:Stream"}}
    data = {"Orders315BB997": table(), "Results": table()}
    write("cdk.out/Data.template.json", {"Resources": data, "Outputs": {"Stream": stream}})
    react = function({"S3Bucket": "assets", "S3Key": "f00.zip"}) | {"Metadata": metadata}
    live = resource("Lambda::Alias", FunctionName={"Ref": "React"})
    reads = mapping("Live", {"Fn::ImportValue": "Data:Stream"})
    write("cdk.out/App.template.json", {"Resources": {"React": react, "Live": live, "M": reads}})
    assert prove().names == DOUBLED


def test_a_packaged_serverless_service_runs_from_its_archive():
    project(each_record(COUNT), React=function({"S3Bucket": "b", "S3Key": "dev/1/shop.zip"}))
    shutil.make_archive(".serverless/shop", "zip", "code")
    shutil.rmtree("code")
    Path("template.json").rename(".serverless/cloudformation-template-update-stack.json")
    (finding,) = prove()["findings"]
    assert (finding["kind"], finding["file"]) == ("doubled", ".serverless/shop.zip/app.py")


def test_a_loop_in_a_template_is_unrolled():
    loop = ["Name", {"Ref": "Names"}, {"${Name}": table(TableName={"Ref": "Name"})}]
    names = {"Names": {"Type": "CommaDelimitedList"}}
    tables = {"Orders": None, "Results": None, "Fn::ForEach::Tables": loop}
    project(each_record(COUNT), parameters=names, **tables)
    assert prove("--set", "Names=Orders,Results").names == DOUBLED


def test_a_terraform_folder_takes_a_handler_and_never_our_own_template():
    write("main.tf", "")
    code(each_record(COUNT), "src/app.py")
    assert "no template" in prove()["reason"]
    tables = ["--table", "Orders=id", "--table", "Totals=id", "--env", "RESULTS=Totals"]
    (finding,) = prove("--handler", "src/app.handler", *tables)["findings"]
    assert prove(*shlex.split(finding["replay"])[2:]).names == ["doubled:Totals.n"]
    limited = ["--mapping", "maximumRetryAttempts=2"]
    assert "lost:app.handler" in prove("--handler", "src/app.handler", *tables, *limited).names


def test_a_handler_that_lacks_a_variable_is_no_finding():
    code('os.environ["TOPIC"]', "app.py")
    assert "with --env" in prove("--handler", "app.handler", "--table", "Orders=id")["reason"]


@pytest.mark.parametrize("stream", [{"Ref": "Stream"}, {"Fn::ImportValue": "OrdersStream"}])
def test_a_table_of_another_stack_feeds_the_stream_from_outside(stream):
    reads = mapping(stream=stream)
    project(each_record(COUNT), parameters={"Stream": TEXT}, Orders=None, Reads=reads)
    writes = [{"table": "Orders", "put": {"id": "a", "at": 1}}]
    assert prove("--table", "Orders=id,at:N", writes=writes).names == DOUBLED


def test_with_two_streams_from_outside_the_user_says_which():
    reads = {name: mapping(name, {"Fn::ImportValue": name * 2}) for name in ("React", "Other")}
    project(
        each_record(COUNT), Orders=None, Other=function(), Reads=reads["React"], Too=reads["Other"]
    )
    assert "--feed React=NAME" in prove("--table", "Orders=id")["reason"]
    report = prove("--table", "Orders=id", "--feed", "Other=Orders")
    assert (report["findings"][0]["function"], report["leftOut"]) == ("Other", ["React"])


TOPIC = resource(
    "SNS::Topic", Subscription=[{"Protocol": "lambda", "Endpoint": attribute("React.Arn")}]
)
EVENT = {"source": "shop", "detail-type": "Ordered", "detail": {"id": "a"}}


@pytest.mark.parametrize(
    ("line", "resources"),
    [
        (
            {"queue": "Outgoing", "send": A},
            {"Reads": queue_mapping("React", attribute("Outgoing.Arn"))},
        ),
        (
            {"queue": "Jobs", "send": "a"},
            {"Reads": queue_mapping("React", {"Fn::ImportValue": "Jobs"})},
        ),
        ({"topic": "News", "send": A, "attributes": {"size": 1}}, {"News": TOPIC}),
        (
            {"bus": "default", "send": EVENT},
            {"Rule": rule("React", EventPattern={"source": ["shop"]})},
        ),
    ],
)
def test_a_message_or_an_event_can_be_the_input(line, resources):
    kept = resource(
        "Lambda::EventInvokeConfig", FunctionName={"Ref": "React"}, DestinationConfig=TO_A_BUCKET
    )
    project(COUNT, Kept=kept, **resources)
    assert prove(writes=[line]).names == DOUBLED


def test_a_rule_can_transform_its_input(deploy):
    transformed = rule("React", EventPattern={"source": ["shop"]})
    transformed["Properties"]["Targets"][0]["InputTransformer"] = {
        "InputPathsMap": {"id": "$.detail.id", "all": "$.detail"},
        "InputTemplate": '{"id": "order <id>", "all": <all>}',
    }
    project("results.put_item(Item=event)", Rule=transformed)
    world = deploy("template.json")
    world.put_event("default", "shop", "Ordered", A)
    world.settle()
    assert world.items("Results") == [{"id": "order a", "all": A}]


def test_an_archiver_sees_an_edited_item_expire():
    by_ttl = {"Filters": [{"Pattern": '{"userIdentity": {"type": ["Service"]}}'}]}
    archive = 'assert old == {"id": "a", "amount": 2, "paid": True}\nresults.put_item(Item=old)'
    project(each_record(archive), Reads=mapping(FilterCriteria=by_ttl))
    writes = [
        {"table": "Orders", "put": A},
        {"table": "Orders", "update": {"id": "a"}, "set": {"paid": True}},
        {"table": "Orders", "expire": {"id": "a"}},
    ]
    assert prove(writes=writes)["exit"] == 0


def test_all_missing_parameters_are_named_at_once():
    names = [f"P{n}" for n in range(8)]
    variables = {name: {"Fn::Select": [1, {"Fn::Split": ["/", {"Ref": name}]}]} for name in names}
    react = function(Environment={"Variables": variables})
    project("pass", parameters=dict.fromkeys([*names, "Unused"], TEXT), React=react)
    assert prove()["reason"].endswith(" ".join(f"--set {name}=value" for name in names))


def test_code_for_a_newer_python_says_which():
    project("def (", React=function(Runtime="python3.99"))
    assert "It is for python3.99, and this is python3." in prove()["reason"]


@pytest.mark.parametrize("depth", [40, 900, 100_000])
def test_a_write_that_is_nested_too_deep_is_named_by_its_line(depth):
    project("pass")
    deep = "[" * depth + "]" * depth
    write("writes.jsonl", f'\n{{"table": "Orders", "put": {{"id": "a", "deep": {deep}}}}}')
    assert "Line 2 of writes.jsonl: it is nested" in prove(writes=None)["reason"]


def test_with_no_writes_the_sample_events_are_used():
    project(each_record(COUNT))
    change = {"Keys": {"id": {"S": "a"}}, "OldImage": {"amount": {"N": "1"}}}
    write("events/gone.json", {"Records": [{"eventName": "REMOVE", "dynamodb": change}]})
    write("events/api.json", {"path": "/"})
    report = prove(writes=None)
    assert (report.names, "sample events: events/gone.json." in report.said) == (DOUBLED, True)


def test_with_no_samples_a_starter_file_is_written_and_then_used():
    project(each_record(COUNT))
    assert "writes.jsonl now has some" in prove(writes=None)["reason"]
    assert json.loads(Path("writes.jsonl").read_text().splitlines()[0])["table"] == "Orders"
    assert prove(writes=None).names == DOUBLED


def test_junit_has_a_case_for_each_finding_and_function():
    code(each_record(COPY), "sound/app.py")
    project(
        each_record(COUNT),
        **{"Sound": function("sound"), "Too": mapping("Sound")},
        **{"Node": function(Runtime="nodejs22.x"), "AndThis": mapping("Node")},
    )
    prove("--junit", "out/prove.xml", writes=[{"table": "Orders", "put": {"id": "\x00<"}}])
    cases = ElementTree.parse("out/prove.xml").findall("testcase")
    assert {case.get("classname"): [each.tag for each in case] for case in cases} == {
        "React": ["failure"],
        "Sound": [],
        "Node": ["skipped"],
    }


def test_a_policy_may_be_text_and_an_assumed_role_is_not_held_to_it():
    nothing = json.dumps({"Statement": [{"Effect": "Allow", "Action": "sts:*", "Resource": "*"}]})
    role = resource("IAM::Role", Policies=[{"PolicyDocument": nothing}])
    react = function(Role=attribute("Role.Arn"))
    project(each_record(COPY), Role=role, React=react)
    assert "role does not allow dynamodb:PutItem" in prove()["reason"]
    assume = 'boto3.client("sts").assume_role(RoleArn="a" * 20, RoleSessionName="copy")'
    code(each_record(f"{assume}\n{COPY}"))
    assert prove()["exit"] == 0


def test_a_layer_can_come_from_a_nested_stacks_output():
    write("shared/python/names.py", 'ID = "a"')
    layer = {"Shared": resource("Serverless::LayerVersion", ContentUri="shared")}
    write("layers.json", {"Resources": layer, "Outputs": {"Shared": {"Value": {"Ref": "Shared"}}}})
    project(
        'import names\nresults.put_item(Item={"id": names.ID})',
        Layers=resource("CloudFormation::Stack", TemplateURL="layers.json"),
        React=function(Layers=[attribute("Layers.Outputs.Shared")]),
    )
    assert prove()["exit"] == 0
