"""The code in the guides to the library runs, and so does that of the released guide."""

import re
import shutil
from pathlib import Path

from afterwrite_cli import project
from tests.e2e.shell import blocks, copy_checkout
from tests.e2e.writes import payment, tenant
from tests.reactions.projects import BLOG, Blog

GUIDE = project.ROOT / "docs/adding-a-reaction.md"
LOWER_LEVEL = project.ROOT / "docs/lower-level.md"
RELEASED = Path(__file__).parent / "released_reaction"


def add_resources(template, resources):
    text = template.read_text().replace("\nResources:\n", f"\nResources:\n{resources}\n")
    template.write_text(text)
    return template


def test_the_lower_level_function_keeps_other_attributes(deploy, tmp_path):
    example = shutil.copytree(project.ROOT / "examples/orders-by-product", tmp_path / "example")
    (example / "function/app.py").write_text(blocks(LOWER_LEVEL, "python")[1])
    template = example / "template.yaml"
    template.write_text(
        template.read_text()
        .replace("LINES_TABLE: !Ref LinesTable", "INVOICES_TABLE: !Ref Invoices")
        .replace("LinesTable.Arn", "Invoices.Arn")
    )
    world = deploy(add_resources(template, "  Invoices: {Type: AWS::Serverless::SimpleTable}"))
    world.put("Invoices", {"id": "1", "total": 12})
    world.put("OrdersTable", {"order_id": "1"})
    world.put("OrdersTable", {"order_id": "1", "shipped": True})
    world.put("OrdersTable", {"order_id": "2", "shipped": True})
    world.delete("OrdersTable", {"order_id": "2"})
    world.settle()
    world.redeliver()
    world.settle()
    invoices = {i["id"]: (i.get("shipped"), i.get("total")) for i in world.items("Invoices")}
    assert invoices == {"1": (True, 12), "2": (None, None)}


def test_the_listener_hears_of_a_payment(deploy, tmp_path):
    (copy_checkout(tmp_path) / "mail").mkdir()
    (tmp_path / "mail/app.py").write_text(
        "def handler(event, context): print('heard', event['detail-type'], event['detail']['id'])"
    )
    template = add_resources(tmp_path / "template.yaml", blocks(GUIDE, "yaml")[0])
    world = deploy(template, {"EventBusName": "default"})
    for item in (tenant("Vic", "+13035550150"), payment("Vic", "Vine")):
        world.put("TenantsTable", item)
    world.settle()
    assert len(re.findall(r"heard PaymentReceived \S+", world.logs.getvalue())) == 1


def test_the_released_guides_function_and_template_still_work(deploy, tmp_path):
    shutil.copytree(RELEASED, copy_checkout(tmp_path) / "functions/index_chat_name")
    resources = (RELEASED / "resources.yaml").read_text()
    world = deploy(add_resources(tmp_path / "template.yaml", resources))

    def name(chat, name):
        config = {"PartitionKey": chat, "SortKey": "config", "type": "group", "name": name}
        world.put("ChatsTable", config)

    name("shed", "The hut")
    name("odd", ["not", "a name"])
    name("shed", "The shed")
    name("attic", "The attic")
    world.delete("ChatsTable", {"PartitionKey": "attic", "SortKey": "config"})
    world.settle()
    world.redeliver()
    world.settle()
    names = {item["id"]: item.get("name") for item in world.items("NamesTable")}
    assert names == {"shed": "The shed", "attic": None}
    assert any(b"IndexChatName" in failure for failure in world.objects("FailureBucket").values())


def test_the_guides_reactions_run_together_with_the_grants_that_it_lists():
    first, *rest = blocks(GUIDE, "python")
    assert first == (BLOG / "function/app.py").read_text()
    added = "public_posts, spent, by_topic, author_email, popular, by_tag"
    together = f"test_the_rules()\nhandler = Reactions(*handler.reactions.values(), {added})"
    with Blog("\n".join([first, *rest, together])) as blog:
        blog.user("ada", email="ada@example.com")
        blog.post("p", price=3, topic="tea", tags=["green"])
        blog.post("q", price=4, topic="tea", draft=True)
        blog.like("p", *"abc")
        blog.settle()
        (user,), (row,) = blog.items("Users"), blog.items("Tags")
        assert (user["publicPosts"], user["spent"], row["tag"]) == (1, 7, "green")
        assert blog.column("Stats", "postCount") == {"tea": 2}
        assert set(blog.column("Posts", "authorEmail").values()) == {"ada@example.com"}
        assert blog.sent("WelcomeTopic").count("p is popular") == 1
        assert blog.operator.verify() == []
