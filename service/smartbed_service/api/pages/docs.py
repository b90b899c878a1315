"""The API's documentation: Swagger UI from an installed package, with no inline script."""

from importlib.resources import files

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from smartbed_service.api.auth import cookies
from smartbed_service.api.dependencies import UNAUDITED

router = APIRouter(prefix="/docs", dependencies=[UNAUDITED])

SWAGGER_FILES = ("fastapi_offline", "static")


@router.get("")
def open_docs(request: Request) -> Response:
    """The page."""
    token = cookies.csrf_token(request.cookies.get(cookies.SESSION, ""))
    return HTMLResponse(_read("docs.html").format(csrf_token=token))


@router.get("/start.js")
def read_docs_script() -> Response:
    """The script that starts Swagger UI."""
    return Response(_read("docs.js"), media_type="text/javascript")


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
