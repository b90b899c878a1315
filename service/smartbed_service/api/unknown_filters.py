"""Refusing a filter that a route does not know. To ignore it would answer with everyone."""

from collections.abc import Callable

from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Query
from fastapi.routing import APIRoute, APIWebSocketRoute
from starlette.requests import HTTPConnection

from smartbed_service.care.errors import InvalidError

# A program may page every list alike, also one that always comes whole.
_PAGING = frozenset({"cursor", "limit"})
_LONGEST_NAME = 50
_names_by_endpoint: dict[Callable[..., object], frozenset[str]] = {}


async def refuse_unknown_filters(connection: HTTPConnection) -> None:
    """A dependency of each route of the REST API. No value is shown: one may name a patient."""
    known = _query_names(connection.scope["route"])
    if unknown := connection.query_params.keys() - known - _PAGING:
        raise InvalidError(
            f'"{min(unknown)[:_LONGEST_NAME]}" is not a parameter of this request, '
            f"which takes {', '.join(sorted(known)) or 'none'}"
        )


def _query_names(route: APIRoute | APIWebSocketRoute) -> frozenset[str]:
    if route.endpoint not in _names_by_endpoint:
        fields = get_flat_params(route.dependant)
        names = frozenset(field.alias for field in fields if isinstance(field.field_info, Query))
        _names_by_endpoint[route.endpoint] = names
    return _names_by_endpoint[route.endpoint]
