"""The tutorial and the blog run as their pages say, in new folders, on the local stack."""

import json

import pytest

from afterwrite_cli import project
from tests.e2e.local_stack import LocalStack
from tests.e2e.shell import blocks, shell

TUTORIAL = project.ROOT / "docs/tutorial.md"
EXAMPLES = project.ROOT / "examples"


def test_new_starts_the_tutorials_project_and_overwrites_nothing(tmp_path):
    command = LocalStack(tmp_path / "home", tmp_path)
    command.run("new", "likes")
    assert (tmp_path / "likes/function/app.py").read_text() == blocks(TUTORIAL, "python")[0]
    requirement = (tmp_path / "likes/function/requirements.txt").read_text()
    assert (project.ROOT / "library").as_uri() in requirement
    assert "already there" in command.run("new", "likes", expect=1).stderr
    assert "There are: blog" in command.run("new", "x", "--example=../cli", expect=1).stderr


def test_the_examples_give_the_library_the_same_resources():
    counter, blog = (
        (EXAMPLES / name / "template.yaml").read_text().partition("The rest is the library's")[2]
        for name in ("counter", "blog")
    )
    assert counter.partition("Outputs:")[0] == blog.partition("Outputs:")[0] != ""


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    start, run, prove, test, backfill = blocks(TUTORIAL, "sh")
    _, second_app, further_test = blocks(TUTORIAL, "python")
    folder = tmp_path / "likes"
    shell(tmp_path, start)
    try:
        assert blocks(TUTORIAL, "text")[0] in shell(folder, run).stdout
        shell(folder, prove)
        with (folder / "test_reactions.py").open("a") as tests:
            tests.write(further_test)
        assert "2 passed" in shell(folder, test).stdout
        (folder / "function/app.py").write_text(second_app)
        read = (
            'eval "$(afterwrite env)"; python -c "import boto3, os; '
            "print(boto3.resource('dynamodb').Table(os.environ['POSTS_TABLE']).scan())\""
        )
        printed = shell(folder, backfill.replace("afterwrite down", read)).stdout
        assert "0 differences" in printed and "'stars': Decimal('9')" in printed
        shell(folder, "sam validate --lint --region us-east-1")
    finally:
        shell(folder, "afterwrite down --wipe")


@pytest.mark.slow
def test_the_blog_passes_its_test_and_prove(tmp_path):
    copy, _, test, _ = blocks(EXAMPLES / "blog/README.md", "sh")
    assert "1 passed" in shell(tmp_path, copy + test).stdout


@pytest.mark.slow
def test_after_the_blogs_records_are_lost_backfill_mends_it_and_welcomes_nobody(tmp_path):
    shell(tmp_path, blocks(EXAMPLES / "blog/README.md", "sh")[0])
    stack = LocalStack(tmp_path / "home", tmp_path / "blog")
    stack.up()
    try:
        users, posts, likes = map(stack.table, ("users", "posts", "likes"))
        inbox = subscribed_queue(stack)
        users.put_item(Item={"id": "ada", "name": "Ada"})
        posts.put_item(Item={"id": "p", "authorId": "ada"})
        likes.put_item(Item={"postId": "p", "userId": "a"})
        stack.run("verify")

        for mapping in stack.client("lambda").list_event_source_mappings()["EventSourceMappings"]:
            if ":dynamodb:" in mapping["EventSourceArn"]:
                stack.client("lambda").delete_event_source_mapping(UUID=mapping["UUID"])
        users.put_item(Item={"id": "bob", "name": "Bob"})
        posts.put_item(Item={"id": "p", "authorId": "bob"})
        likes.put_item(Item={"postId": "p", "userId": "b"})
        assert "missing from likes of p" in stack.run("verify", expect=1).stdout
        assert "does not get the stream" in stack.run("status", expect=1).stdout

        assert stack.json("backfill", "--dry-run")["React"]["writeUnits"] > 0
        stack.run("backfill")
        stack.run("verify")
        post = posts.get_item(Key={"id": "p"})["Item"]
        assert (post["likes"], post["authorName"]) == (2, "Bob")
        assert welcomed(inbox) == ["ada"]
        stack.run("backfill", "React", "--fire", "welcome")
        stack.settle()
        assert welcomed(inbox) == ["bob"]
        assert stack.json("effects", "list") == []
        assert "No effect x" in stack.run("effects", "retry", "x", expect=1).stderr
    finally:
        stack.run("down", "--wipe")


def subscribed_queue(stack):
    sqs = stack.session.resource("sqs", endpoint_url=stack.env["endpoint"])
    queue = sqs.create_queue(QueueName="inbox")
    anyone = {"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage", "Resource": "*"}
    queue.set_attributes(Attributes={"Policy": json.dumps({"Statement": [anyone]})})
    stack.client("sns").subscribe(
        TopicArn=stack.resource("WelcomeTopic"),
        Protocol="sqs",
        Endpoint=queue.attributes["QueueArn"],
        Attributes={"RawMessageDelivery": "true"},
    )
    return queue


def welcomed(queue):
    return [json.loads(m.body)["id"] for m in queue.receive_messages(MaxNumberOfMessages=10)]
