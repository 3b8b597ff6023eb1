"""Clouds, and a company's proxy and certificate authority. Every server is the test's own, on loopback."""

import asyncio
import json
import os
import socket
import ssl
import threading
from contextlib import suppress

import pytest
import trustme
from support.clouds import AWS_SESSION, CLOUDS, SECRETS, Bedrock, Foundry, Vertex
from support.judge import judging, with_specs
from support.kit import broken
from support.sockets import accepting
from support.standin import KEY, StandIn, call, runs, say

from harness.errors import HarnessError
from harness.model import Prompt
from harness.model.batch import Budget
from harness.model.client import Client, send_once
from harness.model.credentials import find_credential
from harness.model.providers import proxy_for
from harness.model.wire import Reply, error_reply

pytestmark = pytest.mark.xdist_group("judge")  # where the anthropic library is loaded anyway
REQUEST = {"model": "a-model", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}


@pytest.fixture
def use(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def set_all(*groups, **variables):
        for name, value in (pair for group in (*groups, variables) for pair in group.items()):
            monkeypatch.setenv(name, str(value)) if value else monkeypatch.delenv(name, raising=False)

    return set_all


def sent(**fields):
    body = json.dumps(REQUEST | fields).encode()
    return asyncio.run(send_once(find_credential(), "/v1/messages", {"content-type": "application/json"}, body))


def asked(model="sonnet"):
    """As `judge` and the played user ask."""

    return asyncio.run(Client(find_credential(), model, None).ask(Prompt("Be brief.", "Hello", {}, 9), Budget(0)))


@pytest.mark.sandbox
@pytest.mark.parametrize("kind", CLOUDS)
def test_a_recording_through_each_cloud(kit, tmp_path, kind):
    def answer(request):
        if "Count the files." in json.dumps(request.body["messages"][0]):
            return runs("touch counted")(request)
        steps = [call("Bash", command="env"), call("Agent", description="Count", prompt="Count the files.")]
        return steps[request.turn : request.turn + 1] or [say("Done.")]

    kit.skill("look")
    with kind() as cloud:
        cloud.answer = answer
        done = kit.run("record", "--yes", env=cloud.settings(tmp_path))
    assert "files" in broken(kit.verdicts()["look"]), done.stderr
    assert kit.snapshot("look")["trials"][0]["effects"]["spawns"]
    assert kit.snapshot("look")["models"] == [cloud.requests[0].body["model"]]
    assert ("anthropic.claude" in cloud.requests[0].body["model"]) == (kind.__name__ in ("Bedrock", "Mantle"))
    written_for = {Bedrock: "bedrock-2023-05-31", Vertex: "vertex-2023-10-16"}.get(kind)
    assert cloud.requests[0].body.get("anthropic_version") == written_for  # the runtime's, and not the library's
    shown = cloud.requests[-1].text + json.dumps(kit.tape("look"))
    assert "CLAUDE_CODE_SKIP_" in shown and not any(secret in shown for secret in SECRETS)


@pytest.mark.sandbox
def test_a_projects_own_choice_of_provider_doesnt_lead_past_the_gateway(kit, model):
    own = {"ANTHROPIC_BASE_URL": model.url, "OWN": "kept", "CLAUDE_CODE_USE_FOUNDRY": "1"}
    own |= {"ANTHROPIC_FOUNDRY_BASE_URL": model.url, "ANTHROPIC_FOUNDRY_API_KEY": KEY}
    kit.write({".claude/settings.json": json.dumps({"env": own})})
    kit.skill("look", [{"bash": "touch $OWN"}])
    kit.record()
    assert [file["path"] for file in kit.snapshot("look")["trials"][0]["effects"]["files"]] == ["kept"]


@pytest.mark.parametrize("kind", CLOUDS)
def test_an_alias_becomes_the_clouds_name_or_the_pinned_one(use, tmp_path, kind):
    with kind() as cloud:
        cloud.answer = lambda _: [say("Yes")]
        use(cloud.settings(tmp_path), ANTHROPIC_API_KEY="not-for-a-cloud")
        assert asked().text == "Yes"
        use(ANTHROPIC_DEFAULT_SONNET_MODEL="arn:aws:bedrock:eu-west-1:1:profile/ours[1m]")
        asked()
    usual, pinned = (request.body["model"] for request in cloud.requests)
    assert usual.startswith(
        {"Bedrock": "eu.anthropic.", "Mantle": "anthropic."}.get(kind.__name__, "") + "claude-sonnet"
    )
    assert pinned == "arn:aws:bedrock:eu-west-1:1:profile/ours"
    assert "not-for-a-cloud" not in repr(cloud.requests)


def test_a_wrong_signature_is_refused_and_what_aws_quotes_is_redacted(use, tmp_path, monkeypatch):
    with Bedrock() as cloud:
        use(cloud.settings(tmp_path))
        monkeypatch.setattr("support.clouds.AWS_SECRET", "another-secret")
        reply = sent()
    assert (reply.status, b"[credential]" in reply.body, AWS_SESSION.encode() in reply.body) == (403, True, False)


@pytest.mark.parametrize(
    ("kind", "variables"),
    [
        (Bedrock, {"AWS_BEARER_TOKEN_BEDROCK": KEY}),
        (Bedrock, {"CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1", "ANTHROPIC_AUTH_TOKEN": KEY, "AWS_SECRET_ACCESS_KEY": ""}),
        (Bedrock, {"CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1", "ANTHROPIC_CUSTOM_HEADERS": f"Authorization: Bearer {KEY}"}),
        (Foundry, {"ANTHROPIC_FOUNDRY_AUTH_TOKEN": KEY, "ANTHROPIC_FOUNDRY_API_KEY": ""}),
    ],
)
def test_tokens_in_place_of_keys(use, tmp_path, kind, variables):
    with kind() as cloud:
        use(cloud.settings(tmp_path), variables)
        assert sent().status == 200
    assert cloud.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_model_has_its_own_region_and_a_failed_login_is_a_refusal(use, tmp_path):
    with Vertex() as cloud:
        use(cloud.settings(tmp_path), VERTEX_REGION_CLAUDE_4_5_SONNET="us-east5")
        sent(model="claude-sonnet-4-5@20250929"), sent(model="claude-haiku-4-5@20251001")
        assert [request.path.split("/")[5] for request in cloud.requests] == ["us-east5", "europe-west1"]
        cloud.receive = lambda *_: Reply(400, b'{"error": "invalid_grant"}')
        reply = sent()
    assert reply.status == 401 and b"invalid_grant" in reply.body


def test_vertex_needs_a_region_and_names_it_when_a_model_is_not_there(use, tmp_path):
    with Vertex() as cloud:
        cloud.answer = lambda _: 404
        use(cloud.settings(tmp_path))
        assert "CLOUD_ML_REGION is `global`" in asked().fault
        use(CLOUD_ML_REGION="")
        with pytest.raises(HarnessError, match="needs CLOUD_ML_REGION"):
            find_credential()


def test_where_structured_outputs_are_off_the_prompt_asks_for_the_form(use, model):
    off = error_reply(400, "constraints/vertexai.allowedPartnerModelFeatures disallows structured_outputs")
    model.answer = lambda request: off if "format" in request.body["output_config"] else [say("```json\n{}\n```")]
    use(model.env)
    assert json.loads(asked().text) == {}
    assert "JSON of this schema" in model.requests[1].body["system"]


@pytest.mark.parametrize(("name", "effort", "usd"), [("haiku", "medium", 0.00005), ("claude-haiku-4-5", None, 0.0005)])
def test_a_question_has_the_header_of_a_recording_and_its_models_effort_and_price(use, model, name, effort, usd):
    use(model.env)
    assert asked(name).cost_usd == pytest.approx(usd)
    (request,) = model.requests
    assert (request.headers["x-api-key"], request.headers.get("authorization")) == (KEY, None)
    assert request.body["output_config"].get("effort") == effort


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"CLAUDE_CODE_USE_BEDROCK": "1"}, "aws sso login"),
        ({"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_PROFILE": "gone"}, "gone"),
        ({"CLAUDE_CODE_USE_VERTEX": "1"}, "ANTHROPIC_VERTEX_PROJECT_ID"),
        ({"CLAUDE_CODE_USE_VERTEX": "1", "ANTHROPIC_VERTEX_PROJECT_ID": "acme"}, "gcloud auth"),
        ({"CLAUDE_CODE_USE_FOUNDRY": "1"}, "ANTHROPIC_FOUNDRY_RESOURCE"),
        ({"CLAUDE_CODE_USE_FOUNDRY": "1", "CLAUDE_CODE_USE_VERTEX": "1"}, "one cloud"),
        ({"CLAUDE_CODE_USE_BEDROCK": "0", "CLAUDE_CODE_OAUTH_TOKEN": "dummy"}, "harness survey"),
        ({"NODE_EXTRA_CA_CERTS": "/no/such.pem"}, "NODE_EXTRA_CA_CERTS"),
    ],
)
def test_what_is_missing_is_named(use, variables, words):
    use(variables)
    with pytest.raises(HarnessError, match=words):
        find_credential()


@pytest.mark.parametrize(
    ("exempt", "is_direct"),
    [("a.test b.test", True), ("a.test, .b.test", True), ("*.b.test", True), ("a.test *", True), ("xb.test", False)],
)
def test_no_proxy_takes_commas_and_spaces(use, exempt, is_direct):
    use(HTTPS_PROXY="proxy.test:3128", NO_PROXY=exempt)
    assert proxy_for("https://api.b.test/v1") == (None if is_direct else "http://proxy.test:3128")


def pump(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def tunnel_to(port, targets):
    """A proxy that leads every CONNECT to one port of loopback."""

    def tunnel(near):
        targets.append(near.recv(4096).split()[1].decode())
        far = socket.create_connection(("127.0.0.1", port))
        near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        for ends in ((near, far), (far, near)):
            threading.Thread(target=pump, args=ends, daemon=True).start()

    return tunnel


@pytest.mark.parametrize("kind", [StandIn, Foundry])
def test_a_companys_proxy_authority_and_client_certificate(use, tmp_path, kind):
    authority, context, server, targets = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), kind(), []
    authority.issue_cert("model.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "company.pem")
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.issue_cert("me.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    use(CLAUDE_CODE_CLIENT_CERT=tmp_path / "me.pem")
    server.http.socket = context.wrap_socket(server.http.socket, server_side=True)
    tunnel = tunnel_to(server.http.server_port, targets)
    with server, socket.create_server(("127.0.0.1", 0)) as proxy, accepting(proxy, tunnel):
        server.url = "https://model.test"
        use(server.settings(tmp_path) if kind is Foundry else server.env | {"ANTHROPIC_BASE_URL": server.url})
        use(HTTPS_PROXY=f"http://127.0.0.1:{proxy.getsockname()[1]}", NO_PROXY="a.test b.test")
        assert b"NODE_EXTRA_CA_CERTS" in sent().body
        use(NODE_EXTRA_CA_CERTS=tmp_path / "company.pem")
        assert (sent().status, asked().status) == (200, 200)
    assert targets == ["model.test:443"] * 3


def test_judge_asks_a_cloud(kit, tmp_path):
    with_specs(kit, "tidy")
    with Bedrock() as cloud:
        cloud.answer = judging()
        done = kit.run("judge", "--yes", env=cloud.settings(tmp_path) | {"ANTHROPIC_DEFAULT_SONNET_MODEL": "our.model"})
    assert (done.returncode, cloud.requests[0].path) == (0, "/model/our.model/invoke"), done.stderr
