"""The variables that an OPC UA server lists under its Objects folder."""

import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from itertools import islice

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.object_ids import ObjectIds

# A control lists a few thousand nodes. A plant's aggregating server may list millions.
MOST_NODES, DEEPEST, LONGEST_S = 20_000, 12, 60.0
# Small servers refuse a request for more nodes than this.
AT_ONCE = 50
REFERENCES_AT_ONCE = 1000


class Browser:
    """Breadth first, so that a limit costs only the deepest nodes."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.is_complete = True

    async def variables(self) -> dict[ua.NodeId, str]:
        """Each with its path of names. Namespace 0 is the server's own, and is passed over."""
        root = self._client.nodes.objects.nodeid
        found: dict[ua.NodeId, str] = {}
        seen, waiting = {root}, deque[tuple[ua.NodeId, tuple[str, ...]]]([(root, ())])
        deadline = time.monotonic() + LONGEST_S
        while waiting:
            batch = [waiting.popleft() for _ in range(min(AT_ONCE, len(waiting)))]
            async for at, reference in self._children([node for node, _ in batch]):
                if len(seen) >= MOST_NODES or time.monotonic() > deadline:
                    self.is_complete = False
                    return found
                named = reference.NodeId
                node = ua.NodeId(named.Identifier, named.NamespaceIndex, named.NodeIdType)
                elsewhere = isinstance(named, ua.ExpandedNodeId) and bool(named.ServerIndex)
                if node in seen or not node.NamespaceIndex or elsewhere:
                    continue
                seen.add(node)
                path = (*batch[at][1], reference.BrowseName.Name or node.to_string())
                if reference.NodeClass == ua.NodeClass.Variable and not _is_standard(reference):
                    found[node] = "/".join(path)
                if len(path) < DEEPEST:
                    waiting.append((node, path))
                else:
                    self.is_complete = False
        return found

    async def _children(
        self, nodes: Sequence[ua.NodeId]
    ) -> AsyncIterator[tuple[int, ua.ReferenceDescription]]:
        wanted = [
            ua.BrowseDescription(
                NodeId=node,
                BrowseDirection=ua.BrowseDirection.Forward,
                ReferenceTypeId=ua.NodeId(ua.Int32(ObjectIds.HierarchicalReferences)),
                IncludeSubtypes=True,
                NodeClassMask=ua.NodeClass.Object | ua.NodeClass.Variable,
                ResultMask=ua.BrowseResultMask.All,
            )
            for node in nodes
        ]
        service = self._client.uaclient
        asked = ua.BrowseParameters(
            RequestedMaxReferencesPerNode=REFERENCES_AT_ONCE, NodesToBrowse=wanted
        )
        for at, result in enumerate(await service.browse(asked)):
            for _ in range(MOST_NODES):
                for reference in result.References or ():
                    yield at, reference
                if not (result.ContinuationPoint and result.References):
                    break
                more = ua.BrowseNextParameters(False, [result.ContinuationPoint])
                (result,) = await service.browse_next(more)


def _is_standard(reference: ua.ReferenceDescription) -> bool:
    """Whether it is a property that OPC UA itself gives to variables, such as their range."""
    is_property = reference.ReferenceTypeId.Identifier == ObjectIds.HasProperty
    return is_property and not reference.BrowseName.NamespaceIndex


async def read_values(client: Client, nodes: Sequence[ua.NodeId]) -> list[object]:
    """None for each that cannot be read."""
    values: list[object] = []
    rest = map(client.get_node, nodes)
    while batch := list(islice(rest, AT_ONCE)):
        values += [data.Value and data.Value.Value for data in await client.read_attributes(batch)]
    return values
