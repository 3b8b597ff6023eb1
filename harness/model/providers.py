"""Reads from Claude Code's variables which cloud serves the model, through which proxy. No message shows a value."""

import os
import re
import ssl
from abc import ABC, abstractmethod
from functools import cache, cached_property
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass, proxy_bypass_environment  # type: ignore[attr-defined]

import truststore

from harness.errors import HarnessError


def value_of(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def is_on(variable: str) -> bool:
    return value_of(variable).lower() in ("1", "true", "yes", "on")


def secret_in(variable: str) -> str:
    secret = value_of(variable)
    if not (secret.isascii() and secret.isprintable()):
        raise HarnessError(f"{variable} holds a character that no key has. Paste it again.")
    return secret


def address_in(variable: str) -> str:
    if not (address := value_of(variable).rstrip("/")):
        return ""
    if not address.startswith(("http://", "https://")):
        raise HarnessError(f"{variable} must start with https:// or http://")
    try:
        url = urlsplit(address)
        is_sound = bool(url.hostname) and url.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise HarnessError(f"{variable} has no valid host and port. It looks like https://gateway.example:8443")
    if url.username is not None:
        raise HarnessError(f"{variable} holds a user name. Give that header in ANTHROPIC_CUSTOM_HEADERS.")
    return address


def proxy_for(url: str) -> str | None:
    """The proxy for this address, if any. NO_PROXY's entries are separated by commas or spaces."""
    place, proxies = urlsplit(url), getproxies()
    exempt = [entry.removeprefix("*.") for entry in re.findall(r"[^\s,]+", proxies.get("no", ""))]
    if exempt:
        is_direct = "*" in exempt or proxy_bypass_environment(place.netloc, {"no": ",".join(exempt)})
    else:
        is_direct = proxy_bypass(place.netloc)  # a Mac's own settings
    proxy = None if is_direct else proxies.get(place.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def cause_of(error: BaseException) -> str:
    """What a failed connection says, without a proxy's password."""
    return re.sub(r"//[^/\s]*@", "//", str(error)) or type(error).__name__


def tls_context() -> ssl.SSLContext:
    """Trusts the system's authorities and those of NODE_EXTRA_CA_CERTS, and shows a client certificate if set."""
    names = ("NODE_EXTRA_CA_CERTS", "CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY")
    return _context(*(os.environ.get(name) or None for name in (*names, "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE")))


@cache
def _context(authorities: str | None, own: str | None, key: str | None, passphrase: str | None) -> ssl.SSLContext:
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    variable = "NODE_EXTRA_CA_CERTS"
    try:
        if authorities:
            context.load_verify_locations(authorities)
        variable = "CLAUDE_CODE_CLIENT_CERT or CLAUDE_CODE_CLIENT_KEY"
        if own:
            context.load_cert_chain(own, key, passphrase or "")
    except OSError as error:
        raise HarnessError(f"{variable} names no PEM file that can be read: {error}") from error
    return context


class Cloud(ABC):
    key: str
    """As in CLAUDE_CODE_USE_KEY."""
    title: str
    endpoint_variable: str
    secrets: tuple[str, ...] = ()
    """Those that the cloud's own library reads."""
    api_version = ""
    """For the body of a request. The library's own is refused for older models."""
    where_models_are = ""

    @property
    def skips_signing(self) -> bool:
        """A company's gateway in front of the cloud then does it."""
        return is_on(f"CLAUDE_CODE_SKIP_{self.key}_AUTH")

    @property
    def runtime_variables(self) -> dict[str, str]:
        """Claude Code knows each cloud's names for models, and which fields it takes. So it is told of the cloud,
        and leaves the signing to us."""
        switches = (f"CLAUDE_CODE_USE_{self.key}", f"CLAUDE_CODE_SKIP_{self.key}_AUTH")
        return dict.fromkeys(switches, "1") | {self.endpoint_variable: "${GATEWAY}"}

    def endpoint(self, model: str = "") -> str:
        return address_in(self.endpoint_variable) or self._own_endpoint(model)

    def sign_in(self) -> tuple[str, str]:
        """Where the proof comes from, and the proof itself if it is one fixed text."""
        if not self.skips_signing:
            return self._sign_in()
        token = secret_in("ANTHROPIC_AUTH_TOKEN")
        return ("ANTHROPIC_AUTH_TOKEN" if token else "ANTHROPIC_CUSTOM_HEADERS"), token

    def spelling(self, model_id: str) -> str:
        """The cloud's usual name for one of Anthropic's ids."""
        return model_id

    @abstractmethod
    def client(self, secret: str, model: str, **options: Any) -> Any:
        """The anthropic library's client, which rewrites and signs a request of the Messages API."""

    @abstractmethod
    def _own_endpoint(self, model: str) -> str: ...

    @abstractmethod
    def _sign_in(self) -> tuple[str, str]: ...

    def _needed(self, *variables: str) -> str:
        if value := next(filter(None, map(value_of, variables)), ""):
            return value
        raise HarnessError(f"CLAUDE_CODE_USE_{self.key} is set, and {self.title} also needs {' or '.join(variables)}.")


class Bedrock(Cloud):
    key, title, endpoint_variable = "BEDROCK", "Amazon Bedrock", "ANTHROPIC_BEDROCK_BASE_URL"
    api_version = "bedrock-2023-05-31"

    def __init__(self) -> None:
        self.secrets = (value_of("AWS_SECRET_ACCESS_KEY"), value_of("AWS_SESSION_TOKEN"))

    @cached_property
    def region(self) -> str:
        return value_of("AWS_REGION") or self._ask_aws(lambda session: session.region_name) or "us-east-1"

    @property
    def runtime_variables(self) -> dict[str, str]:
        return super().runtime_variables | {"AWS_REGION": self.region, "AWS_EC2_METADATA_DISABLED": "true"}

    def spelling(self, model_id: str) -> str:
        area = re.match(r"us-gov|us|eu|", self.region)
        version = "-v1:0" if re.search(r"-\d{8}$", model_id) else ""
        return f"{area[0] if area and area[0] else 'global'}.anthropic.{model_id}{version}"

    def client(self, secret: str, model: str, **options: Any) -> Any:
        from anthropic import AsyncAnthropicBedrock

        return AsyncAnthropicBedrock(api_key=secret or None, aws_region=self.region, **options)

    def _own_endpoint(self, model: str) -> str:
        return f"https://bedrock-runtime.{self.region}.amazonaws.com"

    def _sign_in(self) -> tuple[str, str]:
        if token := secret_in("AWS_BEARER_TOKEN_BEDROCK"):
            return "AWS_BEARER_TOKEN_BEDROCK", token
        if found := self._ask_aws(lambda session: session.get_credentials()):
            return f"your AWS credentials (from {found.method})", ""
        raise HarnessError(
            f"CLAUDE_CODE_USE_{self.key} is set, and there are no AWS credentials. Run `aws sso login` and set "
            "AWS_PROFILE, or set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )

    @staticmethod
    def _ask_aws(question: Any) -> Any:
        import boto3
        from botocore.exceptions import BotoCoreError

        try:
            return question(boto3.Session())
        except BotoCoreError as error:
            raise HarnessError(f"your AWS settings can't be used: {error}") from error


class Mantle(Bedrock):
    """Bedrock's endpoint that speaks the Messages API itself."""

    key, endpoint_variable = "MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"
    api_version = ""

    def spelling(self, model_id: str) -> str:
        return "anthropic." + re.sub(r"-\d{8}$", "", model_id)

    def client(self, secret: str, model: str, **options: Any) -> Any:
        from anthropic import AsyncAnthropicBedrockMantle

        return AsyncAnthropicBedrockMantle(api_key=secret or None, aws_region=self.region, **options)

    def _own_endpoint(self, model: str) -> str:
        return f"https://bedrock-mantle.{self.region}.api.aws/anthropic"


class Vertex(Cloud):
    key, title, endpoint_variable = "VERTEX", "Google Vertex AI", "ANTHROPIC_VERTEX_BASE_URL"
    api_version = "vertex-2023-10-16"
    where_models_are = " Models after Sonnet 4.6 are served only where CLOUD_ML_REGION is `global`, `us` or `eu`."
    _google: Any = None

    @property
    def runtime_variables(self) -> dict[str, str]:
        place = {"CLOUD_ML_REGION": self._region(""), "ANTHROPIC_VERTEX_PROJECT_ID": "project"}
        return super().runtime_variables | place | {"METADATA_SERVER_DETECTION": "none"}

    def spelling(self, model_id: str) -> str:
        return re.sub(r"-(\d{8})$", r"@\1", model_id)

    def sign_in(self) -> tuple[str, str]:
        self._project = self._needed("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT")
        proof = super().sign_in()
        if not self._region(""):
            raise HarnessError(f"CLAUDE_CODE_USE_VERTEX is set, and it needs CLOUD_ML_REGION.{self.where_models_are}")
        return proof

    def client(self, secret: str, model: str, **options: Any) -> Any:
        from anthropic import AsyncAnthropicVertex

        proof: dict[str, Any] = {"access_token": secret} if secret else {"credentials": self._google}
        return AsyncAnthropicVertex(region=self._region(model), project_id=self._project, **proof, **options)

    def _own_endpoint(self, model: str) -> str:
        region = self._region(model)
        hosts = {"global": "aiplatform", "us": "aiplatform.us.rep", "eu": "aiplatform.eu.rep"}
        return f"https://{hosts.get(region, f'{region}-aiplatform')}.googleapis.com/v1"

    def _sign_in(self) -> tuple[str, str]:
        import google.auth
        from google.auth.exceptions import GoogleAuthError

        try:
            self._google, _ = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
        except GoogleAuthError as error:
            raise HarnessError(
                "CLAUDE_CODE_USE_VERTEX is set, and there are no usable Google credentials. Run `gcloud auth "
                f"application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS. Google says: {error.args[0]}"
            ) from error
        is_named = value_of("GOOGLE_APPLICATION_CREDENTIALS")
        return ("GOOGLE_APPLICATION_CREDENTIALS" if is_named else "your default Google credentials"), ""

    @staticmethod
    def _region(model: str) -> str:
        """A model can have its own, in a variable such as VERTEX_REGION_CLAUDE_4_5_SONNET or …_HAIKU_4_5."""

        def parts(name: str) -> tuple[list[str], list[str]]:
            return re.findall(r"[a-z]+", name.lower()), re.findall(r"(?<!\d)[1-9](?!\d)", name)

        own = (name for name in os.environ if name.startswith("VERTEX_REGION_"))
        fitting = (name for name in own if parts(name.removeprefix("VERTEX_REGION_")) == parts(model))
        return next(filter(None, map(value_of, (*fitting, "CLOUD_ML_REGION"))), "")


class Foundry(Cloud):
    key, title, endpoint_variable = "FOUNDRY", "Microsoft Foundry", "ANTHROPIC_FOUNDRY_BASE_URL"

    def spelling(self, model_id: str) -> str:
        return re.sub(r"-\d{8}$", "", model_id)

    def client(self, secret: str, model: str, **options: Any) -> Any:
        from anthropic import AsyncAnthropicFoundry

        if secret == value_of("ANTHROPIC_FOUNDRY_AUTH_TOKEN"):
            return AsyncAnthropicFoundry(azure_ad_token_provider=lambda: secret, **options)
        return AsyncAnthropicFoundry(api_key=secret, **options)

    def _own_endpoint(self, model: str) -> str:
        resource = self._needed("ANTHROPIC_FOUNDRY_RESOURCE", self.endpoint_variable)
        return f"https://{resource}.services.ai.azure.com/anthropic"

    def _sign_in(self) -> tuple[str, str]:
        for variable in ("ANTHROPIC_FOUNDRY_AUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"):
            if secret := secret_in(variable):
                return variable, secret
        raise HarnessError(
            "CLAUDE_CODE_USE_FOUNDRY is set, and there is no credential. Set ANTHROPIC_FOUNDRY_API_KEY, or put a "
            "Microsoft Entra token, such as `az account get-access-token` gives, in ANTHROPIC_FOUNDRY_AUTH_TOKEN."
        )


CLOUDS = (Bedrock, Foundry, Mantle, Vertex)


def chosen_cloud() -> Cloud | None:
    for other in ("ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY"):
        if is_on(f"CLAUDE_CODE_USE_{other}"):
            raise HarnessError(f"the harness can't use the provider of CLAUDE_CODE_USE_{other}. Unset that variable.")
    chosen = [cloud for cloud in CLOUDS if is_on(f"CLAUDE_CODE_USE_{cloud.key}")]
    if len(chosen) > 1:
        names = " and ".join(f"CLAUDE_CODE_USE_{cloud.key}" for cloud in chosen)
        raise HarnessError(f"{names} are set, and the harness uses one cloud at a time. Unset all but one.")
    return chosen[0]() if chosen else None
