"""Throw-away certificate authorities, made with the openssl command."""

import secrets
import subprocess
from pathlib import Path
from typing import NamedTuple


class Identity(NamedTuple):
    cert: Path
    key: Path

    def install(self, cert: Path, key: Path) -> "Identity":
        """Copies it to these paths, as a rotation does."""
        replace_file(cert, self.cert.read_bytes())
        replace_file(key, self.key.read_bytes())
        return Identity(cert, key)

    @property
    def options(self) -> dict[str, str]:
        """As the keys of a `tls` section."""
        return {"cert_file": str(self.cert), "key_file": str(self.key)}


class Authority:
    """Keeps its files in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own = self._make(f"ca-{secrets.token_hex(4)}")
        self.cert = self._own.cert

    def issue(self, common_name: str, names: str = "DNS:localhost") -> Identity:
        """`names` is a subjectAltName, such as "DNS:localhost,IP:127.0.0.1"."""
        return self._make(
            common_name,
            *("-CA", self._own.cert, "-CAkey", self._own.key),
            *("-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName={names}"),
        )

    def _make(self, common_name: str, *arguments: str | Path) -> Identity:
        stem = self._folder / secrets.token_hex(6)
        made = Identity(stem.with_suffix(".pem"), stem.with_suffix(".key"))
        command: list[str | Path] = ["openssl", "req", "-x509", "-noenc", "-days", "2"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-subj", f"/CN={common_name}", "-out", made.cert, "-keyout", made.key]
        subprocess.run([*command, *arguments], check=True, capture_output=True)
        return made


def replace_file(path: Path, content: bytes) -> None:
    """In one step, so that no reader sees half of it."""
    new = path.with_name(f"{path.name}.new")
    new.write_bytes(content)
    new.replace(path)
