"""Test users in the local stack's own user pool."""

from contextlib import suppress
from dataclasses import dataclass

import jwt

from afterwrite.core import aws
from afterwrite.core.items import digest
from afterwrite_cli.output import Refusal
from afterwrite_cli.stack import Stack

# No secret: this pool exists only in the emulator, which anyone on this machine may administer.
_PASSWORD = "Local-test-user-1"


@dataclass(frozen=True)
class Login:
    token: str
    sub: str


def log_in(stack: Stack, name: str) -> Login:
    """Sign a test user in, creating them if need be. A name keeps its `sub` until a wipe."""
    assert stack.emulator
    if "UserPoolId" not in stack.outputs:
        raise Refusal("The local stack has no user pool: EnableApi is off, or JwtIssuer is set.")
    cognito = aws.client("cognito-idp")
    pool, username = stack.outputs["UserPoolId"], digest(name)  # Cognito refuses some characters
    with suppress(cognito.exceptions.UsernameExistsException):
        cognito.admin_create_user(UserPoolId=pool, Username=username, MessageAction="SUPPRESS")
    cognito.admin_set_user_password(
        UserPoolId=pool, Username=username, Password=_PASSWORD, Permanent=True
    )
    token = cognito.admin_initiate_auth(
        UserPoolId=pool,
        ClientId=stack.outputs["UserPoolClientId"],
        AuthFlow="ADMIN_USER_PASSWORD_AUTH",
        AuthParameters={"USERNAME": username, "PASSWORD": _PASSWORD},
    )["AuthenticationResult"]["AccessToken"]
    return Login(token, jwt.decode(token, options={"verify_signature": False})["sub"])
