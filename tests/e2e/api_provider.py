"""An OpenID Connect provider of our own, on loopback."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa


def new_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


KEY = new_key()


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


@contextmanager
def issuing():
    """Yields the issuer. It ends in a slash, as some providers' do."""
    with HTTPServer(("127.0.0.1", 0), Discovery) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def token(issuer, key=KEY, algorithm="RS256", kid="one", **changes):
    claims = {"iss": issuer, "aud": "app", "sub": "ada", "exp": time.time() + 3600} | changes
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, key, algorithm, headers={"kid": kid})
