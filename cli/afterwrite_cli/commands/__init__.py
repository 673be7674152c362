"""The commands that belong to no part: one module for each command or group of commands."""

from afterwrite_cli.menu import Command

COMMANDS = (
    Command("demo", f"{__name__}.demo", "Watch table writes take effect, on a throwaway stack."),
    Command("up", f"{__name__}.local", "Start the local stack, and deploy to it."),
    Command("down", f"{__name__}.local", "Stop the local stack."),
    Command("env", f"{__name__}.local", "Point your shell or app at the local stack."),
    Command("seed", f"{__name__}.local", "Write the items that the sample events refer to."),
    Command("invoke", f"{__name__}.local", "Run one local function on one event."),
    Command("sam-invoke", f"{__name__}.local", "The same through `sam local invoke`, in Docker."),
    Command("doctor", "afterwrite_cli.doctor.command", "What will go wrong on AWS, and its cure."),
    Command("status", f"{__name__}.status", "What needs a person, and its cure."),
    Command("logs", f"{__name__}.logs", "Print the functions' logs."),
    Command("failures", f"{__name__}.failures", "Everything that failed, and its repair."),
    Command("pin", f"{__name__}.pin", "Keep tables while a part is off, or use restored ones."),
    Command("verify", f"{__name__}.verify", "Compare derived data with its source, and mend it."),
    Command("new", f"{__name__}.new", "Start a project of your own reactions."),
    Command("backfill", f"{__name__}.backfill", "Run existing items through your reactions."),
    Command("effects", f"{__name__}.effects", "Your reactions' effects whose fate is unknown."),
    Command("prove", f"{__name__}.prove", "Run a project's handlers under faults, with no stack."),
)
