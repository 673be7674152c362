import jwt
import pytest

from afterwrite.api.tokens import Provider, verified_claims
from tests.e2e.api_provider import issuing, new_key, token


@pytest.fixture(scope="module")
def provider():
    with issuing() as issuer, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        yield Provider(jwt_issuer=issuer, jwt_audience="app", jwt_provider_url=issuer)


@pytest.mark.parametrize(
    "changes", [{}, {"aud": ["web", "app"]}, {"aud": None, "client_id": "app"}]
)
def test_a_good_token_is_accepted(provider, changes):
    assert verified_claims(token(provider.jwt_issuer, **changes), provider)["sub"] == "ada"


@pytest.mark.parametrize(
    "changes",
    [
        {"key": new_key()},
        {"key": None, "algorithm": "none"},
        {"key": "a secret that two parties would share", "algorithm": "HS256"},
        {"kid": "another"},
        {"iss": "https://login.example/"},
        {"aud": "application"},
        {"aud": "web", "client_id": "app"},
        {"aud": None},
        {"exp": 1},
        {"exp": None},
        {"nbf": 4070908800},
        {"sub": None},
    ],
)
def test_any_other_is_refused(provider, changes):
    assert verified_claims(token(provider.jwt_issuer, **changes), provider) is None


def test_a_provider_that_is_down_is_a_fault_not_a_bad_token(provider):
    down = provider.model_copy(update={"jwt_provider_url": provider.jwt_provider_url + "down"})
    with pytest.raises(jwt.PyJWKClientConnectionError):
        verified_claims(token(provider.jwt_issuer), down)
