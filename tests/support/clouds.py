"""Stand-ins for Bedrock, Vertex and Foundry, on loopback. Each refuses a wrong path, proof or body."""

import base64
import binascii
import hashlib
import hmac
import json
import re
from functools import cache, reduce
from urllib.parse import parse_qs, quote, unquote

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from harness.model.wire import STREAM, Reply
from support.standin import KEY, StandIn

AWS_ID, AWS_SECRET, AWS_SESSION = "AKIDDUMMY", "dummy-secret-of-aws", "dummy-session-of-aws"
GOOGLE_TOKEN = "dummy-token-of-google"
SECRETS = (KEY, AWS_SECRET, AWS_SESSION, GOOGLE_TOKEN)


class Cloud(StandIn):
    """`settings(folder)` are the variables that lead to it. `understand` gives a request as the Messages API's."""

    def receive(self, path, headers, raw):
        if (body := self.understand(path, headers, raw)) is None:
            return Reply(403, json.dumps({"message": f"refused {path} with {headers}"}).encode())
        return super().receive(path, headers | {"x-api-key": KEY}, json.dumps(body))


class Bedrock(Cloud):
    def settings(self, folder):
        keys = {"AWS_ACCESS_KEY_ID": AWS_ID, "AWS_SECRET_ACCESS_KEY": AWS_SECRET, "AWS_SESSION_TOKEN": AWS_SESSION}
        return {
            "CLAUDE_CODE_USE_BEDROCK": "1",
            "ANTHROPIC_BEDROCK_BASE_URL": self.url,
            "AWS_REGION": "eu-west-1",
            **keys,
        }

    def understand(self, path, headers, raw):
        route, body = re.fullmatch(r"/model/([^/]+)/invoke(-with-response-stream)?", path), json.loads(raw)
        is_proved = headers.get("authorization") == f"Bearer {KEY}" or is_signed(path, headers, raw, "bedrock")
        is_sound = body.get("anthropic_version") == "bedrock-2023-05-31" and not {"model", "stream"} & body.keys()
        return (
            body | {"model": unquote(route[1]), "stream": bool(route[2])} if route and is_proved and is_sound else None
        )

    def receive(self, path, headers, raw):
        reply = super().receive(path, headers, raw)
        if reply.content_type != STREAM:
            return reply
        events = re.findall(rb"(?m)^data: (.*)$", reply.body)
        return Reply(200, b"".join(map(frame, events)), "application/vnd.amazon.eventstream")


class Mantle(Cloud):
    def settings(self, folder):
        own = {"CLAUDE_CODE_USE_MANTLE": "1", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": f"{self.url}/anthropic"}
        return Bedrock.settings(self, folder) | own | {"CLAUDE_CODE_USE_BEDROCK": ""}

    def understand(self, path, headers, raw):
        is_right = path.startswith("/anthropic/v1/messages") and is_signed(path, headers, raw, "bedrock-mantle")
        return json.loads(raw) if is_right else None


class Vertex(Cloud):
    def settings(self, folder):
        account = {"type": "service_account", "project_id": "acme", "client_email": "ci@acme.invalid"}
        account |= {"private_key": private_key(), "token_uri": f"{self.url}/token"}
        (folder / "google.json").write_text(json.dumps(account))
        place = {"ANTHROPIC_VERTEX_BASE_URL": f"{self.url}/v1", "ANTHROPIC_VERTEX_PROJECT_ID": "acme"}
        place |= {"CLOUD_ML_REGION": "europe-west1", "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "google.json")}
        return {"CLAUDE_CODE_USE_VERTEX": "true", **place}

    def receive(self, path, headers, raw):
        if path == "/token" and b"assertion" in parse_qs(raw):
            return Reply(200, json.dumps({"access_token": GOOGLE_TOKEN, "expires_in": 3600}).encode())
        return super().receive(path, headers, raw)

    def understand(self, path, headers, raw):
        body = json.loads(raw)
        how = "streamRawPredict" if body.get("stream") else "rawPredict"
        route = re.fullmatch(rf"/v1/projects/acme/locations/[a-z0-9-]+/publishers/anthropic/models/(.+):{how}", path)
        is_sound = body.get("anthropic_version") == "vertex-2023-10-16"
        is_proved = headers.get("authorization") == f"Bearer {GOOGLE_TOKEN}"
        return {"model": unquote(route[1])} | body if route and is_sound and is_proved else None


class Foundry(Cloud):
    def settings(self, folder):
        place = {"ANTHROPIC_FOUNDRY_BASE_URL": f"{self.url}/anthropic", "ANTHROPIC_FOUNDRY_API_KEY": KEY}
        return {"CLAUDE_CODE_USE_FOUNDRY": "1", **place}

    def understand(self, path, headers, raw):
        is_proved = headers.get("api-key") == KEY or headers.get("authorization") == f"Bearer {KEY}"
        return json.loads(raw) if path.startswith("/anthropic/v1/messages") and is_proved else None


CLOUDS = (Bedrock, Mantle, Vertex, Foundry)


def is_signed(target, headers, body, service):
    """Signature Version 4, worked out afresh."""
    pattern = rf"AWS4-HMAC-SHA256 Credential={AWS_ID}/(\d+/eu-west-1/{service}/aws4_request), SignedHeaders=(\S+), "
    given = re.fullmatch(pattern + r"Signature=(\w+)", headers.get("authorization", ""))
    if not given or headers.get("x-amz-security-token") != AWS_SESSION:
        return False
    scope, names, signature = given.groups()
    path, _, query = target.partition("?")
    signed = "".join(f"{name}:{' '.join(headers[name].split())}\n" for name in names.split(";"))
    canonical = "\n".join(("POST", quote(path), query, signed, names, hashlib.sha256(body).hexdigest()))
    text = "\n".join(("AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hashlib.sha256(canonical.encode()).hexdigest()))
    first = f"AWS4{AWS_SECRET}".encode()
    steps = (*scope.split("/"), text)
    return reduce(lambda key, step: hmac.digest(key, step.encode(), "sha256"), steps, first).hex() == signature


def frame(event):
    headers = b"\x0b:event-type\x07\x00\x05chunk\x0d:message-type\x07\x00\x05event"
    payload = b'{"bytes": "%b"}' % base64.b64encode(event)
    message = (16 + len(headers) + len(payload)).to_bytes(4) + len(headers).to_bytes(4)
    message += binascii.crc32(message).to_bytes(4) + headers + payload
    return message + binascii.crc32(message).to_bytes(4)


@cache
def private_key():
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return rsa.generate_private_key(65537, 2048).private_bytes(*form).decode()
