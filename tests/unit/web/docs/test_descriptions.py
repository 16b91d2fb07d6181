import re

from cutwatch.web.docs.describing import fields_of, written

HOW = "describe these in streams/cutwatch/web/docs/descriptions, or with `description=`"


def test_every_field_parameter_and_route_is_described(shop):
    document = shop.get("openapi.json")
    fields = {f"{owner}.{name}": field for owner, name, field in fields_of(document)}
    routes = {
        route["operationId"]: route
        for path in document["paths"].values()
        for route in path.values()
    }

    assert {"ArchivedCut.verdict", "list_cuts.machine"} <= fields.keys()
    assert [name for name, field in fields.items() if not field.get("description")] == [], HOW
    assert [name for name, route in routes.items() if "description" not in route] == []


def test_no_description_outlives_its_field(shop):
    fields = {(owner, name) for owner, name, _ in fields_of(shop.get("openapi.json"))}
    owners = {owner for owner, _ in fields}
    tables = {owner: table for owner, table in written().items() if owner in owners}
    given = {
        (owner, name) for owner, table in tables.items() for name in table.keys() - {"extends"}
    }

    assert given - fields == set()


def test_the_page_has_every_route_and_record_and_links_to_nothing_outside(shop):
    document, page = shop.get("openapi.json"), shop.client.get("/docs").text
    anchors = set(re.findall(r'id="([^"]+)"', page))

    assert [path for path in document["paths"] if f" {path}</code>" not in page] == []
    assert {*document["components"]["schemas"], *re.findall(r'href="#([^"]+)"', page)} <= anchors
    assert re.findall(r'(?:href|src)="(?:https?:)?//', page) == []
    assert "The <code>cursor</code> of the last page." in page
    assert "The workpiece&#39;s serial number" in page
