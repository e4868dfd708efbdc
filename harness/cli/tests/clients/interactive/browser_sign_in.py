"""The shortest sign-in that a well-behaved server allows: it registers, opens the browser and takes the token."""

import base64
import hashlib
import http.server
import json
import os
import secrets
import subprocess
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit
from urllib.request import Request, urlopen

from protocol import Json


class Callback(http.server.BaseHTTPRequestHandler):
    query: dict[str, str] = {}

    def do_GET(self) -> None:
        Callback.query = dict(parse_qsl(urlsplit(self.path).query))
        self.send_response(200)
        self.end_headers()


def fetch(url: str, body: str | None = None, kind: str = "application/json") -> Json:
    with urlopen(Request(url, body.encode() if body else None, {"Content-Type": kind})) as response:
        return json.load(response)


def token_for(url: str) -> str:
    issuer = fetch(urljoin(url, "/.well-known/oauth-authorization-server"))
    verifier = secrets.token_urlsafe(48)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    with http.server.HTTPServer(("127.0.0.1", 0), Callback) as listener:
        redirect = f"http://127.0.0.1:{listener.server_port}/callback"
        metadata = {"redirect_uris": [redirect], "token_endpoint_auth_method": "none", "application_type": "native"}
        client = fetch(issuer["registration_endpoint"], json.dumps(metadata))
        both = {"client_id": client["client_id"], "redirect_uri": redirect, "resource": url}
        asked = both | {"response_type": "code", "code_challenge": challenge, "code_challenge_method": "S256"}
        subprocess.run([os.environ["BROWSER"], f"{issuer['authorization_endpoint']}?{urlencode(asked)}"], check=True)
        listener.handle_request()
    grant = both | {"grant_type": "authorization_code", "code": Callback.query["code"], "code_verifier": verifier}
    return fetch(issuer["token_endpoint"], urlencode(grant), "application/x-www-form-urlencoded")["access_token"]
