"""The FHIR endpoint. The API mounts it at /fhir, behind its sign-in and its audit log."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from time import time
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from sqlalchemy import Connection, Row

from smartbed_core.settings import Settings
from smartbed_service.api import audit
from smartbed_service.api.auth.origins import base_url
from smartbed_service.api.auth.ward_limits import visible_beds
from smartbed_service.api.dependencies import UNAUDITED, CurrentSettings, Db
from smartbed_service.api.fhir.kinds import KINDS
from smartbed_service.api.fhir.resources import Json, device_id, finished, instant
from smartbed_service.api.fhir.search import CURSOR, Found, search
from smartbed_service.care.errors import InvalidError

_MEDIA_TYPE = "application/fhir+json"
_ISSUES = {
    401: "login",
    403: "forbidden",
    404: "not-found",
    405: "not-supported",
    406: "not-supported",
    413: "too-long",
    503: "transient",
}


async def _require_json(request: Request) -> None:
    if "json" not in request.query_params.get("_format", "json"):
        raise HTTPException(406, "this server speaks JSON only")


# FHIR describes itself, at /metadata.
router = APIRouter(include_in_schema=False, dependencies=[Depends(_require_json)])


def outcome(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    """An error as an OperationOutcome."""
    issue = {"severity": "error", "code": _ISSUES.get(status, "invalid"), "diagnostics": message}
    body = msgspec.json.encode({"resourceType": "OperationOutcome", "issue": [issue]})
    return Response(body, status, headers, _MEDIA_TYPE)


@router.get("/metadata", dependencies=[UNAUDITED])
def fhir_capabilities(request: Request) -> Response:
    """The CapabilityStatement."""
    resources = [
        {
            "type": name,
            "interaction": [{"code": "read"}, {"code": "search-type"}],
            "searchParam": [
                {"name": key, "type": parameter.type}
                for key, parameter in kind.parameters.items()
                if "." not in key
            ],
        }
        for name, kind in KINDS.items()
    ]
    security = {"description": "Send a smartbed token as `Authorization: Bearer`."}
    return _answer(
        {
            "resourceType": "CapabilityStatement",
            "status": "active",
            "date": instant(time()),
            "kind": "instance",
            "software": {"name": "smartbed", "version": version("smartbed")},
            "implementation": {"description": "In-bed monitoring", "url": _base(request)},
            "fhirVersion": "4.0.1",
            "format": ["json"],
            "rest": [{"mode": "server", "security": security, "resource": resources}],
        }
    )


async def _query(request: Request) -> list[tuple[str, str]]:
    form = (await request.body()).decode(errors="replace") if request.method == "POST" else ""
    return [*request.query_params.multi_items(), *parse_qsl(form, keep_blank_values=True)]


@router.get("/{kind}")
@router.post("/{kind}/_search")
def search_fhir(
    kind: str,
    request: Request,
    query: Annotated[list[tuple[str, str]], Depends(_query)],
    db: Db,
    settings: CurrentSettings,
) -> Response:
    """A Bundle of matches, with a link to the next page."""
    found = _find(request, db, settings, kind, query)
    url = f"{_base(request)}/{kind}"
    links = [{"relation": "self", "url": f"{url}?{urlencode(query)}".removesuffix("?")}]
    if found.next:
        following = [*(pair for pair in query if pair[0] != CURSOR), (CURSOR, found.next)]
        links.append({"relation": "next", "url": f"{url}?{urlencode(following)}"})
    bundle: Json = {"resourceType": "Bundle", "type": "searchset", "link": links}
    if found.total is not None:
        bundle["total"] = found.total
    if matches := [_resource(kind, row, settings) for row in found.rows]:
        bundle["entry"] = [
            {"fullUrl": f"{url}/{each['id']}", "resource": each, "search": {"mode": "match"}}
            for each in matches
        ]
    return _answer(bundle)


@router.get("/{kind}/{resource_id}")
def read_fhir(
    kind: str, resource_id: str, request: Request, db: Db, settings: CurrentSettings
) -> Response:
    """One resource."""
    rows = _find(request, db, settings, kind, [("_id", resource_id), ("_total", "none")]).rows
    if not rows or (resource := _resource(kind, rows[0], settings))["id"] != resource_id:
        raise HTTPException(404, f"there is no such {kind}")
    return _answer(resource)


def _find(
    request: Request,
    db: Connection,
    settings: Settings,
    kind: str,
    query: Sequence[tuple[str, str]],
) -> Found:
    if kind not in KINDS:
        raise HTTPException(404, f"the types of resource here are {', '.join(KINDS)}")
    try:
        found = search(db, settings, kind, query, visible_beds(request))
    except InvalidError as error:
        raise HTTPException(400, str(error)) from error
    stays = sorted({row.stay_id for row in found.rows} - {None})
    if len(stays) == 1:
        audit.note(request, stay_id=stays[0])
    elif stays:
        audit.note(request, detail=f"{kind} of {len(stays)} stays")
        audit.note_seen(request, stays)
    return found


def _resource(kind: str, row: Row[Any], settings: Settings) -> Json:
    resource_id = device_id(row.id) if kind == "Device" else row.id
    return finished(kind, resource_id, KINDS[kind].resource(row, settings), settings)


def _base(request: Request) -> str:
    return f"{base_url(request)}/fhir"


def _answer(resource: Json) -> Response:
    return Response(msgspec.json.encode(resource), media_type=_MEDIA_TYPE)
