"""Who may make a request. Anything not named here as public or as a query needs a read-write key."""

import ipaddress
import re
from collections.abc import Iterable

from app.api.catalog_cache import CatalogCache
from app.catalog import keys
from app.catalog.database import Database
from app.errors import Unauthorized
from app.settings import Settings
from nearword.errors import AccessDenied, ServerUnavailable

PUBLIC_PATHS = re.compile(r"/|/healthz|/readyz|/docs|/openapi\.json|/static/.*")
_PINNED_PATH = re.compile(r"/v1/models/[^/]+@[0-9]+/|/v1/embeddings$")
_DATASET_CONTENT = re.compile(r"/v1/datasets/[^/]+/content")
_OUTAGE_KEY_SECONDS = 3600  # bounds how long a process that is cut off can miss a revocation
_PROXY_HEADERS = frozenset(
    [b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip", b"via"]
)
_LOOPBACK_HOST = re.compile(rb"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Access:
    def __init__(self, database: Database, settings: Settings, query_paths: Iterable[str]) -> None:
        """Set up the checks. `query_paths` are the routes that take POST but change nothing."""
        self._database = database
        self._is_local = is_loopback(settings.host)
        self._owner_key = settings.owner_key
        self._queries = re.compile("|".join(path.replace("{ref}", "[^/]+") for path in query_paths))
        self._keys = CatalogCache(self._read_keys)

    def _read_keys(self, _: str) -> dict[str, bool] | None:
        """Whether each valid key, by its hash, is read-only. None if no key was ever made."""
        if self._owner_key:
            return {keys.digest(self._owner_key.encode()): False}
        with self._database.read() as session:
            made = keys.every_key(session)
        return {key.sha256: key.read_only for key in made if not key.revoked_at} if made else None

    def changes_things(self, method: str, path: str) -> bool:
        return method not in ("GET", "HEAD") and not (method == "POST" and self._queries.fullmatch(path))

    async def _valid_keys(self, method: str, path: str) -> dict[str, bool] | None:
        """Fetch the valid keys.

        While the catalog is out of reach, the keys that it last gave serve for queries on pinned versions.
        """
        is_pinned_query = bool(_PINNED_PATH.match(path)) and not self.changes_things(method, path)
        known = self._keys.last_known("", _OUTAGE_KEY_SECONDS) if is_pinned_query else None
        try:
            return await self._keys.get("", has_fallback=bool(known))
        except ServerUnavailable:
            if known:
                return known[0]
            raise

    async def check(self, method: str, path: str, headers: dict[bytes, bytes]) -> bool:
        """Refuse a request that its caller may not make, and otherwise say whether the caller may read datasets."""
        if method in ("GET", "HEAD") and PUBLIC_PATHS.fullmatch(path):
            return False
        valid = await self._valid_keys(method, path)
        if valid is None and self._is_local:
            _refuse_web_pages(headers)
            _refuse_proxies(headers)
            return True
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        read_only = (valid or {}).get(keys.digest(secret.strip())) if scheme.lower() == b"bearer" else None
        if read_only is None:
            raise Unauthorized(
                f"{'This key is unknown or revoked' if secret else 'This server needs a key'}. Send one as "
                "`Authorization: Bearer KEY`. `nearword keys create NAME` makes one, on the server."
            )
        if read_only and (self.changes_things(method, path) or _DATASET_CONTENT.match(path)):
            raise AccessDenied(
                "This key is read-only. Use a read-write key to change anything, or to download a dataset.",
                "read_only_key",
            )
        return not read_only


def _refuse_web_pages(headers: dict[bytes, bytes]) -> None:
    """Refuse a request that another site's page made.

    Any page can make a browser call 127.0.0.1, directly or by pointing its own name there.
    """
    host = headers.get(b"host", b"localhost")
    origin = headers.get(b"origin", b"http://" + host)
    if not _LOOPBACK_HOST.fullmatch(host) or origin != b"http://" + host:
        raise AccessDenied(
            "Without keys, this server only answers under a loopback address, and to no other site's "
            "pages. Use 127.0.0.1 or localhost, or make a key with `nearword keys create NAME`.",
            "foreign_origin",
        )


def _refuse_proxies(headers: dict[bytes, bytes]) -> None:
    """Refuse a request that came through a proxy. A proxy makes every caller look local."""
    if not _PROXY_HEADERS.isdisjoint(headers):
        raise AccessDenied(
            "Without keys, this server answers no request that came through a proxy. "
            "Make a key with `nearword keys create NAME`, and send it.",
            "proxied_without_key",
        )
