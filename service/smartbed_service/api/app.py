"""Putting the routers and the middleware together."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from pydantic.json_schema import models_json_schema
from starlette.middleware import Middleware

from smartbed_service.api import errors, idempotency
from smartbed_service.api.auth.gate import Gate
from smartbed_service.api.auth.headers import SecurityHeaders
from smartbed_service.api.auth.ward_limits import check_wards
from smartbed_service.api.fhir import routes as fhir
from smartbed_service.api.pages import (
    alerting,
    docs,
    people,
    review,
    setting_up,
    sign_in,
    sign_out,
    single_sign_on,
    wall,
    ward,
)
from smartbed_service.api.routes import (
    alerts,
    audit_log,
    beds,
    charting,
    credentials,
    deliveries,
    emergency_access,
    exports,
    history,
    hl7,
    holds,
    live,
    mats,
    me,
    outcomes,
    probes,
    receivers,
    registry,
    reports,
    shift,
    status,
    stays,
    users,
)
from smartbed_service.api.schemas.base import Refusal
from smartbed_service.api.schemas.live import LiveMessage, WallMessage
from smartbed_service.api.service import Service
from smartbed_service.api.unknown_filters import refuse_unknown_filters
from smartbed_web import STATIC_DIR

API = "/api/v1"
LARGEST_BODY_BYTES = 64 * 1024

_DESCRIPTION = """\
Poses, turn clocks and alerts from pressure mats. Times are ISO 8601 with an offset.

`WS /api/v1/live?beds=a,b` sends JSON messages, which the schema `LiveMessage` describes.
"""


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """What the gate and the error handlers do holds for every route, so it is added here."""
        if self.openapi_schema:
            return self.openapi_schema
        schema = super().openapi()
        components = schema["components"]
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
        _, of_no_route = models_json_schema(
            [(model, "serialization") for model in (Refusal, LiveMessage, WallMessage)],
            ref_template="#/components/schemas/{model}",
        )
        components["schemas"] = of_no_route["$defs"] | components["schemas"]
        del components["schemas"]["HTTPValidationError"], components["schemas"]["ValidationError"]
        body = {"application/json": {"schema": {"$ref": "#/components/schemas/Refusal"}}}
        for path, operations in schema["paths"].items():
            for method, operation in operations.items():
                if headers := _optional_headers(method, path):
                    operation.setdefault("parameters", []).extend(headers)
                operation["responses"].pop("422", None)
                operation["responses"]["default"] = {"description": "Refused", "content": body}
        return schema


def _optional_headers(method: str, path: str) -> list[dict[str, Any]]:
    headers = {}
    if method == "post":
        headers[idempotency.HEADER] = "A repeat with this key gets the first answer."
    edits = "{mat_id}", "/rules", "/v1/beds/{bed}", "/admit"
    is_edit = method in ("post", "put", "patch") and path.endswith(edits)
    if is_edit or (method != "get" and ("{stay}" in path or "{user_id}" in path)):
        headers["If-Match"] = "The `etag` of the copy that this change was made from."
    return [
        {"name": name, "in": "header", "description": about, "schema": {"type": "string"}}
        for name, about in headers.items()
    ]


def _rest_api() -> APIRouter:
    api = APIRouter(dependencies=[Depends(refuse_unknown_filters)])
    for resource in (
        beds,
        alerts,
        outcomes,
        live,
        stays,
        charting,
        hl7,
        reports,
        exports,
        holds,
        mats,
        probes,
        registry,
        me,
        shift,
        receivers,
        users,
        emergency_access,
        credentials,
        audit_log,
        deliveries,
    ):
        api.include_router(resource.router)
    api.include_router(history.of_bed, prefix="/beds/{bed}")
    api.include_router(history.of_stay, prefix="/stays/{stay}")
    return api


def create_app(service: Service) -> FastAPI:
    """The API and the pages."""
    app = _App(
        title="smartbed",
        description=_DESCRIPTION,
        version=version("smartbed"),
        docs_url=None,
        redoc_url=None,
        # Its redirects would name the wrong scheme behind a proxy.
        redirect_slashes=False,
        max_body_size=LARGEST_BODY_BYTES,
        # Spans would carry queries and bodies, and with them patients' names.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        dependencies=[Depends(check_wards)],
        middleware=[
            Middleware(SecurityHeaders),
            Middleware(Gate),
            Middleware(idempotency.Idempotency, API),
        ],
        exception_handlers=dict.fromkeys(errors.HANDLED, errors.handle),
    )
    app.state.service = service
    app.include_router(status.router)
    app.include_router(_rest_api(), prefix=API)
    app.include_router(fhir.router, prefix="/fhir")
    for pages in (
        sign_in,
        single_sign_on,
        sign_out,
        ward,
        review,
        setting_up,
        wall,
        people,
        alerting,
        docs,
    ):
        app.include_router(pages.router, include_in_schema=False)
    app.include_router(shift.for_phones, include_in_schema=False)
    app.mount("/static/public", StaticFiles(directory=STATIC_DIR / "public"))
    app.mount("/static", StaticFiles(directory=STATIC_DIR))
    app.mount("/docs/swagger", StaticFiles(packages=[docs.SWAGGER_FILES]))
    return app
