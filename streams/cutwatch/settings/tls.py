"""The TLS context of every client. It always checks the server's certificate and name."""

import ssl
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.settings.secrets import in_home


def check_mqtt_certificates(
    url: str, ca_file: Path | None, certificate: Path | None, key: Path | None
) -> None:
    if (ca_file or certificate) and not url.startswith("mqtts"):
        raise ValueError("certificates need an mqtts:// URL")
    if key and not certificate:
        raise ValueError("a private_key needs its certificate")


def tls_context(
    home: Path,
    ca_file: Path | None,
    certificate: Path | None = None,
    key: Path | None = None,
    section: str = "",
) -> ssl.SSLContext:
    """Trust the system's authorities, or else only `ca_file`. The key may be in `certificate`.

    Raises InputError that names the file, where a client would only fail to connect.
    """
    ca_file, certificate, key = (
        each and in_home(home, each) for each in (ca_file, certificate, key)
    )
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = f"no PEM certificate: {error.strerror}"
        raise InputError(f"{ca_file}: {section}ca_file: {cause}") from None
    if certificate:
        try:
            # With no password given, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(certificate, key, password="")
        except OSError as error:
            cause = f"no PEM certificate with its unencrypted key in {key or certificate}"
            raise InputError(f"{certificate}: {cause}: {error.strerror}") from None
    return context
