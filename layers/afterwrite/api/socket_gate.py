"""Decide who may open a WebSocket. The event holds the token, so none of it is ever logged."""

from collections.abc import Mapping
from typing import Any

from afterwrite.api.tokens import Provider, verified_claims
from afterwrite.chat.people.logins import Logins
from afterwrite.chat.tables import ChatTables


def authorize(event: Mapping[str, Any], provider: Provider, tables: ChatTables) -> dict[str, Any]:
    """Give the policy for a connection's token.

    A bad token is denied, not raised: raising would ring the alarm on function errors.
    """
    token = (event.get("queryStringParameters") or {}).get("token", "")
    claims = verified_claims(token, provider)
    login = Logins(tables.accounts).get(claims["sub"]) if claims else None
    if claims is None or login is None or login.username is None:
        return _policy("Deny", "nobody", event)
    context = {"username": login.username, "validUntil": str(int(claims["exp"]))}
    return _policy("Allow", claims["sub"], event) | {"context": context}


def _policy(effect: str, principal: str, event: Mapping[str, Any]) -> dict[str, Any]:
    statement = {"Action": "execute-api:Invoke", "Effect": effect, "Resource": event["methodArn"]}
    return {
        "principalId": principal,
        "policyDocument": {"Version": "2012-10-17", "Statement": [statement]},
    }
