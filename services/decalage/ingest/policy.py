"""What the operator decides about the edge."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from decalage.errors import UserError
from decalage.loopback import is_loopback
from decalage.protocol import limits


@dataclass(frozen=True)
class Policy:
    token: str | None = None
    public_url: str | None = None
    sources: Sequence[str] = ()
    """The languages that may be spoken; any, if there are none."""
    max_sessions: int = limits.MAX_SESSIONS
    max_viewers: int = limits.MAX_VIEWERS
    abandon_minutes: float = limits.ABANDON_MINUTES
    retention_days: float = limits.RETENTION_DAYS
    """Zero keeps finished sessions for ever."""

    def check(self, host: str) -> None:
        """Raise unless it is safe to serve on `host`."""
        if self.public_url and urlsplit(self.public_url).scheme not in ("http", "https"):
            raise UserError("--public-url starts with https:// or http://")
        if not self.token and (self.public_url or not is_loopback(host)):
            raise UserError(
                f"{self.public_url or host} can be reached from other machines, so it needs the "
                "operator's token: set DECALAGE_TOKEN (or --token) to a long random string"
            )

    def flags(self) -> list[str]:
        """All but the token, as `decalage ingest` takes it."""
        names = ("public_url", "max_sessions", "max_viewers", "abandon_minutes", "retention_days")
        given = [(name, getattr(self, name)) for name in names]
        given += [("allow_source", source) for source in self.sources]
        return [f"--{name.replace('_', '-')}={value}" for name, value in given if value is not None]
