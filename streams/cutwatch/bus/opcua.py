"""An OPC UA session, with its certificates and password, for all who read or write."""

import asyncio
import hashlib
import logging
import socket
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import get_args

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto import cert_gen, security_policies, uacrypto
from asyncua.ua.uaerrors import UaStatusCodeError
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID
from filelock import FileLock

from cutwatch.errors import InputError
from cutwatch.settings.opcua import OpcUaAccess, Security
from cutwatch.settings.secrets import in_home
from cutwatch.traces.files import about

FOLDER = Path("adapters/opcua")
VALID_DAYS = 3650
# Controls allow only a few sessions, so a lost one must not linger.
SESSION_MS = 30_000
_REFUSALS = ("BadUserAccess", "BadIdentityToken", "BadCertificate", "BadSecurity")

Say = Callable[[str], None]


def new_client(url: str, timeout_s: float) -> Client:
    # The library logs a traceback for every lost connection, which its callers report in a line.
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)
    client = Client(url, timeout=timeout_s, watchdog_intervall=timeout_s)
    client.name = client.description = "cutwatch"
    client.session_timeout = SESSION_MS
    return client


@asynccontextmanager
async def session(
    url: str, access: OpcUaAccess, home: Path, timeout_s: float, tell: Say, warn: Say
) -> AsyncIterator[Client]:
    """A connected client. Raises InputError for what a person must mend."""
    client = new_client(url, timeout_s)
    if access.username and access.security == "none":
        warn('with security = "none", the password may travel in the open')
    try:
        offered = _usable(await client.connect_and_get_server_endpoints())
        await _secure(client, url, access, _endpoint(offered, access), home, tell)
        try:
            await client.connect()
        except ConnectionError as error:
            if access.security == "none" or isinstance(error, ConnectionRefusedError):
                raise
            raise InputError(_why_it_hung_up(access, home, offered)) from None
        yield client
    except UaStatusCodeError as error:
        if (name := type(error).__name__).startswith(_REFUSALS):
            advice = "check the user's password and rights, and that it trusts our certificate"
            raise InputError(f"refused with {name}: {advice}") from None
        raise
    finally:
        with suppress(Exception):
            await asyncio.wait_for(client.disconnect(), 1.0)
        client.disconnect_socket()


def own_certificate(folder: Path, name: str) -> tuple[Path, Path]:
    """A self-signed certificate and its key, made once: a new one would have to be trusted anew."""
    certificate, key = folder / f"{name}.der", folder / f"{name}-key.pem"
    if not (certificate.exists() and key.exists()):
        private = cert_gen.generate_private_key()
        host = socket.gethostname()
        names = [x509.UniformResourceIdentifier(f"urn:{host}:{name}"), x509.DNSName(host)]
        uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
        made = cert_gen.generate_self_signed_app_certificate(
            private, name, {}, names, uses, VALID_DAYS
        )
        # `adapter` and `react` may both come here at their first start.
        with about(folder), FileLock(folder / f"{name}.lock"):
            if not (certificate.exists() and key.exists()):
                key.touch(mode=0o600)
                key.write_bytes(cert_gen.dump_private_key_as_pem(private))
                certificate.write_bytes(made.public_bytes(Encoding.DER))
    return certificate, key


async def application_uri(certificate: Path) -> str:
    """A server refuses a peer that calls itself anything but what its certificate says."""
    names = (await _load(certificate)).extensions
    uris = [
        uri
        for each in names
        if isinstance(each.value, x509.SubjectAlternativeName)
        for uri in each.value.get_values_for_type(x509.UniformResourceIdentifier)
    ]
    if not uris:
        raise InputError(f"{certificate}: the certificate names no application URI")
    return uris[0]


async def _secure(
    client: Client,
    url: str,
    source: OpcUaAccess,
    endpoint: ua.EndpointDescription,
    home: Path,
    tell: Say,
) -> None:
    """Set the client up to connect as configured, or raise InputError with what to change."""
    if source.username:
        client.set_user(source.username)
        client.set_password(source.read_password(home) or "")
    if source.security == "none":
        return

    certificate, key = _ours(source, home)
    client.application_uri = await application_uri(certificate)
    server = await _trusted(endpoint, url, source, home, tell)
    policy = getattr(security_policies, f"SecurityPolicy{source.security}")
    try:
        await client.set_security(policy, certificate, key, None, server, endpoint.SecurityMode)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"{key}: no unencrypted private key: {error}") from None


def _ours(source: OpcUaAccess, home: Path) -> tuple[Path, Path]:
    if source.certificate and source.private_key:
        return in_home(home, source.certificate), in_home(home, source.private_key)
    return own_certificate(home / FOLDER, "cutwatch")


def _usable(endpoints: list[ua.EndpointDescription]) -> dict[str, ua.EndpointDescription]:
    """By the settings that choose each. Raises InputError if no setting can."""
    offered, others = {}, set()
    for each in endpoints:
        policy, mode = security_of(each)
        if policy in get_args(Security):
            offered[_setting(policy, mode)] = each
        else:
            others.add(policy)
    if not offered:
        raise InputError(
            f"its only security policies are {', '.join(sorted(others))}, which are withdrawn or "
            "not supported; enable Basic256Sha256 on the server"
        )
    return offered


def _endpoint(
    offered: Mapping[str, ua.EndpointDescription], source: OpcUaAccess
) -> ua.EndpointDescription:
    if (wanted := _setting(source.security, source.mode)) not in offered:
        raise InputError(f"it does not offer {wanted}; it offers {' or '.join(offered)}")
    return offered[wanted]


def _why_it_hung_up(source: OpcUaAccess, home: Path, offered: Iterable[str]) -> str:
    """It gives no reason that can be read. Older node-opcua offers a policy that it lacks."""
    wanted = _setting(source.security, source.mode)
    others = " or ".join(each for each in offered if source.security not in each)
    return (
        f"it offers {wanted}, but hangs up when that is used. Have it trust our certificate, "
        f"{_ours(source, home)[0]}. If it does, its {source.security} does not work with ours"
        + (f": use {others}" if others else "")
    )


def security_of(endpoint: ua.EndpointDescription) -> tuple[str, str | None]:
    """Its `security` and `mode`, as the settings spell them."""
    policy = (endpoint.SecurityPolicyUri or "").rpartition("#")[2].replace("_", "")
    return ("none", None) if policy == "None" else (policy, endpoint.SecurityMode.name)


def _setting(policy: str, mode: str | None) -> str:
    return f'security = "{policy}"' + ("" if policy == "none" else f' with mode = "{mode}"')


async def _trusted(
    endpoint: ua.EndpointDescription, url: str, source: OpcUaAccess, home: Path, tell: Say
) -> bytes:
    """The server's certificate, if it is the configured one or else the one first seen there."""
    chain = endpoint.ServerCertificate or b""
    # The server's own comes first, and DER states its length in the third and fourth byte.
    shown = chain[: int.from_bytes(chain[2:4]) + 4]
    fingerprint = hashlib.sha256(shown).hexdigest()
    if source.server_certificate:
        path = in_home(home, source.server_certificate)
    else:
        path = home / FOLDER / f"server-{hashlib.sha256(url.encode()).hexdigest()[:16]}.der"
        if not path.exists():
            x509.load_der_x509_certificate(shown)
            with about(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(shown)
            tell(f"trusting the server's certificate from now on: SHA-256 {fingerprint}")
    if (await _load(path)).public_bytes(Encoding.DER) != shown:
        raise InputError(
            f"its certificate (SHA-256 {fingerprint}) is not the one in {path}; "
            f"if it was renewed, {'replace' if source.server_certificate else 'delete'} that file"
        )
    return shown


async def _load(path: Path) -> x509.Certificate:
    with about(path):
        content = path.read_bytes()
        try:
            return await uacrypto.load_certificate(content, "pem" if b"-----" in content else "der")
        except ValueError:
            raise InputError("this is no certificate in DER or PEM") from None
