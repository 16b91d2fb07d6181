"""How a client signs in to an OPC UA server, whether to read from it or to write."""

from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from cutwatch.settings.secrets import Login

Security = Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss", "none"]


class OpcUaAccess(Login):
    security: Security = "Basic256Sha256"
    mode: Literal["SignAndEncrypt", "Sign"] = "SignAndEncrypt"
    certificate: Path | None = None
    private_key: Path | None = None
    server_certificate: Path | None = None

    @model_validator(mode="after")
    def _certificates_fit(self) -> Self:
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError("give both certificate and private_key, or neither")
        if self.security == "none" and (self.certificate or self.server_certificate):
            raise ValueError('with security = "none", no certificate is checked')
        return self
