"""Give every field and parameter of the OpenAPI document its description.

One that has none in the code takes it from `descriptions/*.toml`, where a table is named as its
record or its route's function, or else from the Avro record of that name. Failing both, it is
sought in the records that the table `extends`, and last in `[common]`.
"""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

Json = dict[str, Any]

COMMON = "common"


def described(document: Json) -> Json:
    """Completes the document in place."""
    known = _avro_docs()
    for name, table in written().items():
        known[name] |= table
    for owner, name, field in fields_of(document):
        if text := field.get("description") or _find(known, owner, name) or known[COMMON].get(name):
            field["description"] = text
    return document


def fields_of(document: Json) -> Iterator[tuple[str, str, Json]]:
    """Each field and parameter, after the name of its record or route, and its own."""
    for record in document["components"]["schemas"].values():
        for name, field in record.get("properties", {}).items():
            yield record["title"], name, field
    for methods in document["paths"].values():
        for route in methods.values():
            for parameter in route.get("parameters", ()):
                yield route["operationId"], parameter["name"], parameter


def written() -> dict[str, Json]:
    tables: dict[str, Json] = defaultdict(dict)
    for file in (files("cutwatch.web.docs") / "descriptions").iterdir():
        for name, table in tomllib.loads(file.read_text("utf-8")).items():
            tables[name] |= table
    return tables


def _find(known: dict[str, Json], owner: str, name: str) -> str | None:
    inherited = (_find(known, base, name) for base in known[owner].get("extends", ()))
    text: str | None = known[owner].get(name) or next(filter(None, inherited), None)
    elsewhere = re.fullmatch(r"As in (\w+)\.", text or "")
    return _find(known, elsewhere[1], name) if elsewhere else text


def _avro_docs() -> dict[str, Json]:
    docs: dict[str, Json] = defaultdict(dict)

    def note(node: Json) -> Json:
        if node.get("type") == "record":
            docs[node["name"]] = {field["name"]: field.get("doc") for field in node["fields"]}
        return node

    for file in files("cutwatch_schemas").iterdir():
        if file.name.endswith(".avsc"):
            json.loads(file.read_text("utf-8"), object_hook=note)
    return docs
