import pytest
from websockets.sync.client import connect

from tests.e2e.api_client import Client
from tests.e2e.api_provider import issuing, token
from tests.e2e.local_stack import running

pytestmark = pytest.mark.slow

ORIGIN = "https://app.example"


def test_another_provider_and_cors_and_then_no_api_at_all(tmp_path):
    origins = f"https://other.example,{ORIGIN}"
    with (
        issuing() as issuer,
        running(tmp_path, JwtIssuer=issuer, JwtAudience="app", CorsOrigins=origins) as stack,
    ):
        ada = Client(stack, token(issuer, sub="auth0|ada"))
        assert ada.post("/user", {"username": "ada"})["id"] == "auth0|ada"
        Client(stack, token(issuer, aud="another-app")).get("/me", 401)
        with connect(f"{stack.env['websocket_url']}?token={ada.token}", proxy=None) as socket:
            ada.say(ada.group(), "hello")
            assert any("hello" in frame for frame in iter(lambda: socket.recv(timeout=60), None))
        assert "no user pool" in stack.run("token", "ada", expect=1).stderr

        browser = Client(stack, None)
        for origin, allowed in [(ORIGIN, ORIGIN), ("https://elsewhere.example", None)]:
            headers = {"Origin": origin, "Access-Control-Request-Method": "PUT"}
            preflight = browser.session.options(f"{browser.url}/me", headers=headers)
            for reply in (preflight, ada.call("GET", "/me", headers={"Origin": origin})):
                assert reply.headers.get("Access-Control-Allow-Origin") == allowed

        stack.up(EnableApi="false")
        assert (stack.env["api_url"], stack.env["websocket_url"]) == (None, None)
        assert stack.client("apigatewayv2").get_apis()["Items"] == []
        assert stack.table("users").scan()["Count"] == 1
