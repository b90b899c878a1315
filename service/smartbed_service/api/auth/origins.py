"""Which site a request comes from, and what this one is called from outside."""

from starlette.requests import HTTPConnection

from smartbed_service.api.service import service_of


def base_url(connection: HTTPConnection) -> str:
    """This service's address as its users know it, with no slash at the end."""
    server = service_of(connection).settings.server
    return server.url if server.public_url else _asked_for(connection)


def comes_from_here(connection: HTTPConnection) -> bool:
    """False for a request that another site's page made. Programs send no Origin."""
    if (origin := connection.headers.get("origin")) is None:
        return True
    # A proxy that ends TLS may pass the host on, and say nothing of the scheme.
    with_tls = f"https://{connection.headers.get('host')}"
    return origin in (base_url(connection), _asked_for(connection), with_tls)


def is_secure(connection: HTTPConnection) -> bool:
    """Whether the browser speaks TLS, to us or to a proxy."""
    addresses = base_url(connection), connection.headers.get("origin", "")
    return any(address.startswith("https:") for address in addresses)


def client_address(connection: HTTPConnection) -> str:
    """The caller's IP address, as a trusted proxy gives it if there is one."""
    return connection.client.host[:64] if connection.client else ""


def _asked_for(connection: HTTPConnection) -> str:
    scheme = "https" if connection.scope["scheme"] in ("https", "wss") else "http"
    return f"{scheme}://{connection.headers.get('host')}"
