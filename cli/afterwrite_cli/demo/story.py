"""Tell a scene, and keep score."""

from dataclasses import dataclass, field

from rich.text import Text

from afterwrite.core.items import Item
from afterwrite_cli.output import printable, say, stdout
from afterwrite_cli.stack import Stack


@dataclass
class Story:
    stack: Stack
    aloud: bool
    checks: list[Item] = field(default_factory=list)

    def scene(self, title: str) -> None:
        if self.aloud:
            say("")
            say(title, "bold")

    def check(self, what: str, found: object, ok: bool) -> None:
        self.checks.append({"what": what, "found": found, "ok": ok})
        if self.aloud:
            mark = ("  ok      ", "green") if ok else ("  MISSING ", "bold red")
            stdout.print(
                Text.assemble(mark, (f"{what:<15}", "cyan"), printable(found)), soft_wrap=True
            )

    def texts(self) -> list[Item]:
        assert self.stack.emulator
        return self.stack.emulator.texts()
