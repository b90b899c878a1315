"""Print the OpenAPI components and the pages' own data as one JSON Schema, for the pages' types."""

import json

from pydantic import TypeAdapter

from smartbed_service.api.app import create_app
from smartbed_web.templating import PageData

definitions = create_app(service=None).openapi()["components"]["schemas"]
definitions["PageData"] = TypeAdapter(PageData).json_schema()
for definition in definitions.values():
    # A field with a title would become a type of its own, and take the name of a schema.
    for field in definition.get("properties", {}).values():
        field.pop("title", None)
schema = json.dumps({"title": "Api", "type": "object", "definitions": definitions})
print(schema.replace("#/components/schemas/", "#/definitions/"))
