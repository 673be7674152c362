"""The library under AWS's own runtime client, in a project that knows nothing of our template."""

import shutil

from afterwrite_cli import project
from tests.docker.invocation import reply_of
from tests.e2e.local_stack import SpawningStack


def test_the_examples_sample_has_its_effect(image, tmp_path):
    shutil.copytree(project.ROOT / "examples/orders-by-product", tmp_path, dirs_exist_ok=True)
    (tmp_path / "function/requirements.txt").write_text(str(project.ROOT / "library"))
    stack = SpawningStack(tmp_path / ".afterwrite", cwd=tmp_path)
    try:
        stack.up()
        command = ["sam-invoke", "KeepLines", "-e", "events/KeepLines.json", "--image", image]
        assert reply_of(stack.execute(command)) == {"batchItemFailures": []}
        (line,) = stack.table("lines").scan()["Items"]
        assert (line["product"], line["order_id"], line["quantity"]) == ("jam", "sample", 4)
        assert not (tmp_path / ".aws-sam").exists()
    finally:
        stack.run("down", "--wipe")
