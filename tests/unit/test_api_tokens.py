import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from afterwrite.api.tokens import Provider, verified_claims

KEY, OTHER_KEY = (rsa.generate_private_key(65537, 2048) for _ in range(2))
ISSUER = "https://login.example/"


class Discovery(BaseHTTPRequestHandler):
    def do_GET(self):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True) | {"kid": "one"}
        here = f"http://127.0.0.1:{self.server.server_port}"
        documents = {
            "/.well-known/openid-configuration": {"jwks_uri": f"{here}/keys"},
            "/keys": {"keys": [key]},
            "/down/.well-known/openid-configuration": {"jwks_uri": f"{here}/down/keys"},
        }
        self.send_response(200 if self.path in documents else 503)
        self.end_headers()
        self.wfile.write(json.dumps(documents.get(self.path)).encode())


@pytest.fixture(scope="module")
def provider():
    with HTTPServer(("127.0.0.1", 0), Discovery) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        yield Provider(jwt_issuer=ISSUER, jwt_audience="app", jwt_provider_url=url)
        server.shutdown()


def token(key=KEY, algorithm="RS256", kid="one", **changes):
    claims = {"iss": ISSUER, "aud": "app", "sub": "ada", "exp": time.time() + 3600} | changes
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, key, algorithm, headers={"kid": kid})


@pytest.mark.parametrize(
    "changes", [{}, {"aud": ["web", "app"]}, {"aud": None, "client_id": "app"}]
)
def test_a_good_token_is_accepted(provider, changes):
    assert verified_claims(token(**changes), provider)["sub"] == "ada"


@pytest.mark.parametrize(
    "changes",
    [
        {"key": OTHER_KEY},
        {"key": None, "algorithm": "none"},
        {"key": "a secret that two parties would share", "algorithm": "HS256"},
        {"kid": "another"},
        {"iss": "https://login.example"},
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
    assert verified_claims(token(**changes), provider) is None


def test_a_provider_that_is_down_is_a_fault_not_a_bad_token(provider):
    down = provider.model_copy(update={"jwt_provider_url": provider.jwt_provider_url + "down"})
    with pytest.raises(jwt.PyJWKClientConnectionError):
        verified_claims(token(), down)
