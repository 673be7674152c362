"""token, user bind and user erase."""

from dataclasses import asdict
from typing import Annotated

import typer

from afterwrite.api.erasure import jobs
from afterwrite.chat.accounts import erased_key
from afterwrite.chat.people.directory import Directory
from afterwrite.chat.tables import ChatTables
from afterwrite.core.refusals import Conflict
from afterwrite_cli.arguments import nonblank
from afterwrite_cli.local.home import Home
from afterwrite_cli.local.tokens import log_in
from afterwrite_cli.output import AsJson, Refusal, done
from afterwrite_cli.stack import StackName, connect, connect_local

app = typer.Typer()
user = typer.Typer(help="Manage the API's users.", no_args_is_help=True)
app.add_typer(user, name="user")


@app.command()
def token(name: Annotated[str, typer.Argument(callback=nonblank)], as_json: AsJson = False) -> None:
    """Print a JWT for a local test user. It lasts an hour."""
    login = log_in(connect_local(Home.default()), name)
    done(login.token, asdict(login), as_json)


@user.command()
def bind(
    name: Annotated[str, typer.Argument(help="Exactly as the tables spell it.", callback=nonblank)],
    sub: Annotated[
        str, typer.Argument(help="The sub claim of that person's tokens.", callback=nonblank)
    ],
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Give a username, with the chats and inbox that it already has, to one login."""
    try:
        Directory(ChatTables.load(connect(stack_name).settings)).bind(name, sub)
    except Conflict as error:
        raise Refusal(str(error)) from None
    done(f"{name} is bound to {sub}.", {"username": name, "sub": sub}, as_json)


@user.command()
def erase(
    name: Annotated[str, typer.Argument(help="The username.", callback=nonblank)],
    unlisted: Annotated[
        bool, typer.Option("--unlisted", help="Also a name that is only some messages' sender.")
    ] = False,
    stack_name: StackName = None,
    as_json: AsJson = False,
) -> None:
    """Erase a user's profile, messages, stories and own trips, for good."""
    stack = connect(stack_name)
    tables = ChatTables.load(stack.settings)
    directory = Directory(tables)
    is_exact = unlisted or directory.is_in_use(name) or tables.accounts.get(erased_key(name))
    if (found := name if is_exact else directory.find(name)) is None:
        raise Refusal(
            f"{name} has no profile, chat or inbox. To erase exactly that name, add --unlisted."
        )
    jobs.erase_account(tables, found, directory.subs_of([found]).get(found))
    stack.catch_up()
    done(
        f"{found} is closed, and the erasure is queued. It has finished once afterwrite status "
        "shows no waiting job and no failure.",
        {"username": found, "queued": True},
        as_json,
    )
