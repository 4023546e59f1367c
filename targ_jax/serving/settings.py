"""Where the server listens, and its limits. Free of heavy imports, for the command line's sake."""

import dataclasses
import ipaddress

from targ_jax.errors import TargError

KEY_VARIABLE = "TARG_API_KEY"


@dataclasses.dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8000
    api_key: str = dataclasses.field(default="", repr=False)
    max_body_bytes: int = 1_000_000
    max_queue: int = 256
    reload_seconds: float = 1.0  # between looks at the knowledge's files

    def __post_init__(self) -> None:
        if not (self.api_key or is_loopback(self.host)):
            raise TargError(f"others can reach {self.host!r}, so set an API key in {KEY_VARIABLE}")
        if not 0 <= self.port < 65536:
            raise TargError(f"port is {self.port}, but must be from 0 to 65535")
        for name in ("max_body_bytes", "max_queue", "reload_seconds"):
            if getattr(self, name) <= 0:
                raise TargError(f"{name} is {getattr(self, name)}, but must be over 0")


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
