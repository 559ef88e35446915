"""Keep other sites from driving or reading the pages through a visitor's browser."""

from ipaddress import ip_address

from aiohttp import hdrs, web

# base.html holds the rest of the content policy. A <meta> cannot forbid framing.
RESPONSE_HEADERS = {
    "Content-Security-Policy": "frame-ancestors 'none'",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_UNKNOWN_HOST = (
    "This page does not answer to that host name. Open it by IP address or as localhost, write "
    "the name in the policy file's `admin` address, or give `admin` a certificate for the name."
)
_OTHER_SITE = "Another site cannot use this page. Type or paste its address to open it."


def objection_to(request: web.Request, own_host: str) -> str | None:
    if not _is_own_name(request, own_host):
        return _UNKNOWN_HOST
    return _OTHER_SITE if _is_from_another_site(request) else None


def _is_own_name(request: web.Request, own_host: str) -> bool:
    """Any site can point a name of its own at this address, and so become the same origin."""
    if request.secure:
        return True  # the browser has held the name against the certificate
    try:
        host = (request.url.raw_host or "").lower()
        if host not in ("localhost", own_host.lower()):
            ip_address(host)
    except ValueError:
        return False
    return True


def _is_from_another_site(request: web.Request) -> bool:
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    # Browsers send that header only to HTTPS and loopback, but Origin with every POST.
    origin = request.headers.get(hdrs.ORIGIN)
    return origin is not None and origin.partition("://")[2].lower() != request.host.lower()
