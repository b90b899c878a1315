"""Every name that a user's program can rely on: commands, settings, routes and their fields.

With the packages of commit d8b7419 on the path, this prints version_1/names.txt.gz, unpacked.
"""

from typer.main import get_command

from smartbed_core.settings import Settings
from smartbed_service.api.app import create_app
from smartbed_service.cli.main import build_app


def public_names():
    """A line for each name, and a line that starts with `needs` for each that must be given."""
    settings = Settings.model_json_schema()
    return {
        *_commands(get_command(build_app()), "smartbed"),
        *_fields(settings, settings, "setting ", given=True),
        *_routes(create_app(None).openapi()),
    }


def _commands(command, words):
    yield words
    for parameter in command.params:
        is_option = parameter.param_type_name == "option"
        for name in [*parameter.opts, *parameter.secondary_opts] if is_option else ["ARGUMENT"]:
            yield f"{words} {name}"
            if parameter.required:
                yield f"needs {words} {name}"
    for name, below in getattr(command, "commands", {}).items():
        yield from _commands(below, f"{words} {name}")


def _routes(document):
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            name = f"{method.upper()} {path}"
            yield name
            for parameter in route.get("parameters", ()):
                # In a URL, one value is also a list of one, and none can be null.
                lines = _fields(parameter["schema"], document, f"{name} ?{parameter['name']}", True)
                yield from (line.replace("[]", "") for line in lines if not line.endswith("null"))
                if parameter.get("required"):
                    yield f"needs {name} ?{parameter['name']}"
            if route.get("requestBody", {}).get("required"):
                yield f"needs {name} takes"
            for content in route.get("requestBody", {}).get("content", {}).values():
                yield from _fields(content["schema"], document, f"{name} takes ", given=True)
            for status, answer in route["responses"].items():
                for content in answer.get("content", {}).values() if status < "3" else ():
                    yield from _fields(content["schema"], document, f"{name} {status} ", False)


def _fields(schema, document, path, given):
    """What a JSON Schema allows at `path` and below. `given` is for what the user writes."""
    if "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        schema = target
    if "type" in schema and (given or schema["type"] != "null"):
        yield f"{path}: {schema['type']}"
    yield from (f"{path} = {value}" for value in schema.get("enum", ()))
    for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _fields(choice, document, path, given)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            yield from _fields(schema[key], document, f"{path}[]", given)
    for name, field in schema.get("properties", {}).items():
        yield from _fields(field, document, f"{path}.{name}", given)
        if given and name in schema.get("required", ()):
            yield f"needs {path}.{name}"


if __name__ == "__main__":
    print(*sorted(public_names()), sep="\n")
