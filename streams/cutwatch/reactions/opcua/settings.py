"""The settings of a machine that is told over OPC UA."""

from collections.abc import Iterable

from pydantic import field_validator

from cutwatch.settings.opcua import OpcUaAccess
from cutwatch.settings.reactions import DETAILS, FLAGS, RESET, PlcSettings


class OpcUaSettings(PlcSettings, OpcUaAccess):
    schemes = ("opc.tcp",)

    # The id of every node, with {} for its name, and the ids of those that differ.
    node: str = "ns=2;s=cutwatch.{}"
    nodes: dict[str, str] = {}  # noqa: RUF012 - pydantic copies a default.

    @field_validator("node")
    @classmethod
    def _has_a_gap(cls, node: str) -> str:
        if "{}" not in node:
            raise ValueError("it needs {} where a signal's name goes; name single ones in `nodes`")
        return node

    @field_validator("nodes")
    @classmethod
    def _known_names(cls, nodes: dict[str, str]) -> dict[str, str]:
        known = (*FLAGS, *DETAILS, RESET)
        if unknown := [name for name in nodes if name not in known]:
            raise ValueError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return nodes

    def node_of(self, name: str) -> str:
        return self.nodes.get(name) or self.node.replace("{}", name)

    def places(self, machine: str) -> Iterable[str]:
        return (f"{self.node_of(name)} of {self.url}" for name in (*FLAGS, *DETAILS))


SETTINGS = OpcUaSettings
