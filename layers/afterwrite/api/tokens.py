"""Check a JWT as the HTTP API's authorizer does. A WebSocket API has no such authorizer."""

import json
from functools import cache
from typing import Any
from urllib.request import urlopen

import jwt

from afterwrite.core.settings import Settings

_TIMEOUT_SECONDS = 4


class Provider(Settings):
    jwt_issuer: str
    jwt_audience: str
    jwt_provider_url: str  # where the issuer's discovery document is served


def verified_claims(token: str, provider: Provider) -> dict[str, Any] | None:
    """Check a token, and give its claims.

    None for a bad token. A provider that cannot be reached is a fault, and raises.
    """
    try:
        claims = jwt.decode(
            token,
            _keys(provider.jwt_provider_url).get_signing_key_from_jwt(token).key,
            algorithms=["RS256", "RS384", "RS512"],
            issuer=provider.jwt_issuer,
            # A token may be seconds old, and the provider's clock a little ahead.
            options={"require": ["exp", "sub"], "verify_aud": False, "verify_iat": False},
        )
    except jwt.PyJWKClientConnectionError:
        raise
    except jwt.PyJWTError:
        return None
    audience = claims.get("aud", claims.get("client_id"))  # Cognito's access tokens have no aud
    audiences = audience if isinstance(audience, list) else [audience]
    return claims if provider.jwt_audience in audiences else None


@cache
def _keys(provider_url: str) -> jwt.PyJWKClient:
    discovery = f"{provider_url.rstrip('/')}/.well-known/openid-configuration"
    with urlopen(discovery, timeout=_TIMEOUT_SECONDS) as reply:
        return jwt.PyJWKClient(json.load(reply)["jwks_uri"], timeout=_TIMEOUT_SECONDS)
