"""The OpenAPI document as a page for people, which needs no script and no internet."""

import re
from collections import defaultdict

from fastapi import APIRouter, Request
from fastapi.responses import Response
from markupsafe import Markup, escape

from cutwatch.web.docs.describing import Json
from cutwatch.web.render import render

router = APIRouter()

NULL = {"type": "null"}
BOUNDS = {
    "minimum": "from {:g}",
    "exclusiveMinimum": "above {:g}",
    "maximum": "up to {:g}",
    "maxLength": "up to {} characters",
    "maxItems": "up to {} items",
}
# A bound past this is only that of the type that holds the number.
LARGEST_SHOWN = 1e9


@router.get("/docs")
def api_docs(request: Request) -> Response:
    document = request.app.openapi()
    topics = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            topics[route["tags"][0]].append((method.upper(), path, route))
    return render(
        request,
        "docs",
        version=document["info"]["version"],
        topics=topics,
        records=document["components"]["schemas"],
        type_of=_type_of,
        prose=_prose,
    )


def _prose(text: str) -> Markup:
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _type_of(schema: Json, *, with_null: bool = True) -> Markup:
    """In words, with a link to each record. A parameter is left out, and never null."""
    if reference := schema.get("$ref"):
        return Markup('<a href="#{0}">{0}</a>').format(reference.rpartition("/")[2])
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return Markup(" or ").join(_type_of(x) for x in choices if with_null or x != NULL)
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else ()):
        return Markup(", ").join(Markup("<code>{}</code>").format(each) for each in values)
    if items := schema.get("prefixItems"):
        return Markup("[{}]").format(Markup(", ").join(map(_type_of, items)))
    if schema.get("type") == "array":
        name = Markup("list of {}").format(_type_of(schema.get("items", {})))
    elif isinstance(values := schema.get("additionalProperties"), dict):
        name = Markup("names, each with {}").format(_type_of(values))
    else:
        plain = schema.get("format") or schema.get("type", "anything")
        name = escape("file" if "contentMediaType" in schema else plain)
    limits = [
        words.format(schema[bound])
        for bound, words in BOUNDS.items()
        if abs(schema.get(bound, LARGEST_SHOWN)) < LARGEST_SHOWN
    ]
    return Markup("{} ({})").format(name, " ".join(limits)) if limits else name
