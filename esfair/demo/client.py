"""Just enough of a blocking HTTP client to load an index and search it."""

import base64
import json
from collections.abc import Container
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from esfair.demo.errors import DemoError, OptionError

TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Client:
    """A server's address. Credentials are kept apart from it, so that `url` is safe to show."""

    url: str
    authorization: str | None = field(default=None, repr=False)

    @classmethod
    def from_url(cls, url: str) -> "Client":
        try:
            parts = urlsplit(url)
            # An unescaped / ? or # in a password would leave the rest of it in the address.
            usable = parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
        except ValueError:
            usable = False
        if not (usable and parts.scheme in ("http", "https") and parts.hostname):
            raise OptionError(
                "The cluster's URL must look like http://HOST:9200 or "
                "https://USER:PASSWORD@HOST:9200, with the password percent-encoded."
            )
        credentials, _, host = parts.netloc.rpartition("@")
        token = base64.b64encode(unquote(credentials).encode()).decode()
        address = f"{parts.scheme}://{host}{parts.path.rstrip('/')}"
        return cls(address, f"Basic {token}" if credentials else None)

    def send(
        self, method: str, path: str, body: object = None, *, tolerate: Container[int] = ()
    ) -> Any:
        """Send JSON, or bytes of NDJSON. Return the decoded answer; None if `tolerate`d."""
        request = Request(self.url + path, method=method)
        if body is not None:
            lines = isinstance(body, bytes)
            request.data = body if isinstance(body, bytes) else json.dumps(body).encode()
            request.add_header("Content-Type", f"application/{'x-ndjson' if lines else 'json'}")
        if self.authorization:
            request.add_unredirected_header("Authorization", self.authorization)
        try:
            # Like esfair itself, go straight to the cluster whatever HTTP_PROXY says.
            with build_opener(ProxyHandler({})).open(request, timeout=TIMEOUT_SECONDS) as answer:
                return json.load(answer)
        except HTTPError as error:
            with error:
                if error.code in tolerate:
                    return None
                raise self._refusal(f"{method} {path}", error) from None
        except (OSError, HTTPException) as error:
            raise DemoError(
                f"Cannot reach {self.url}: {getattr(error, 'reason', error)}. "
                "Check that it is running, and the URL's scheme and port."
            ) from None
        except ValueError:
            raise DemoError(
                f"{self.url} did not answer in JSON. Is it Elasticsearch or OpenSearch?"
            ) from None

    def _refusal(self, request: str, error: HTTPError) -> DemoError:
        if error.code == 401:
            problem = "rejected the credentials" if self.authorization else "needs credentials"
            return DemoError(
                f"{self.url} {problem} (401). Put them in the URL: https://USER:PASSWORD@HOST:9200"
            )
        detail = error.read(1000).decode(errors="replace")
        return DemoError(f"{self.url} answered {request} with {error.code}: {detail}")
