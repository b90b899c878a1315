"""Finding a patient."""

from fastapi import APIRouter, Request
from pydantic import Field

from smartbed_service.api import audit
from smartbed_service.api.auth.ward_limits import visible_beds
from smartbed_service.api.dependencies import Db
from smartbed_service.api.queries import Paging, number_in
from smartbed_service.api.schemas.base import Input, Line, Listing
from smartbed_service.api.schemas.care import Stay
from smartbed_service.store import stay_search

router = APIRouter(tags=["stays"])


class Search(Input):
    """Part of a name or of a record number."""

    text: Line = Field(min_length=1)


@router.post("/stays/search")
def search_stays(request: Request, search: Search, db: Db, paging: Paging) -> Listing[Stay]:
    """Current and ended stays, newest first. It is a POST so that no name is in a URL."""
    before, beds = number_in(paging["cursor"]), visible_beds(request)
    page = stay_search.search_stays(db, search.text, beds, before, paging["limit"])
    audit.note_seen(request, (stay.id for stay in page.items))
    return Listing[Stay].model_validate(page)
