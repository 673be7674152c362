"""The `demo` command: show each part at work on a throwaway local stack."""

import typer

from afterwrite_cli.demo.story import Story
from afterwrite_cli.local.lifecycle import throwaway
from afterwrite_cli.output import AsJson, Refusal, print_json
from afterwrite_cli.parts import parts_among

app = typer.Typer()


@app.command()
def demo(as_json: AsJson = False) -> None:
    """Watch real table writes take effect, on a throwaway local stack."""
    with throwaway() as stack:
        story = Story(stack, aloud=not as_json)
        for part in parts_among(stack.functions):
            for scene in part.scenes():
                scene(story)
    missing = [check["what"] for check in story.checks if not check["ok"]]
    if as_json:
        print_json({"ok": not missing, "checks": story.checks})
    if missing:
        raise Refusal("These effects are missing: " + "; ".join(missing))
    story.scene(
        "All of this was read back from the emulator's tables and SNS. None of it ran on AWS."
    )
