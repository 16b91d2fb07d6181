// An OPC UA server on loopback, which tests/node_servers.py drives: a JSON request a line on
// standard input, and its answer on the descriptor that the options name, as the library logs to
// standard output. It ends with its input.
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const ua = require("node-opcua");

const options = JSON.parse(process.argv[2]);
const answer = (content) => fs.writeSync(options.answers, JSON.stringify(content) + "\n");
const certificates = (folder) =>
  new ua.OPCUACertificateManager({
    rootFolder: path.join(options.folder, folder),
    automaticallyAcceptUnknownCertificate: options.trusting,
  });

const server = new ua.OPCUAServer({
  port: options.port,
  host: "127.0.0.1",
  hostname: "127.0.0.1",
  securityPolicies: options.policies.map((name) => ua.SecurityPolicy[name]),
  securityModes: options.modes.map((name) => ua.MessageSecurityMode[name]),
  allowAnonymous: options.anonymous,
  userManager: { isValidUser: (name, password) => options.users[name] === password },
  serverCertificateManager: certificates("server"),
  userCertificateManager: certificates("users"),
  maxConnectionsPerEndpoint: 500,
  serverCapabilities: { maxSessions: 500, minSupportedSampleRate: 0 },
});
const space = () => server.engine.addressSpace;
let writes = [];

function find(id) {
  const node = space().findNode(id);
  if (!node) throw new Error(`no node ${id}`);
  return node;
}

function folderAt(names) {
  return names.reduce(
    (parent, browseName) =>
      parent.getFolderElementByName(browseName) ??
      space().getOwnNamespace().addFolder(parent, { browseName }),
    space().rootFolder.objects,
  );
}

function store(node, value, time, status) {
  const dataType = node.getBasicDataType();
  const variant = { dataType, value, arrayType: Array.isArray(value) ? "Array" : "Scalar" };
  node.setValueFromSource(variant, ua.StatusCodes[status], time ? new Date(time * 1e3) : undefined);
}

const requests = {
  add({ id, value, type, writable, browse, sampling_ms }) {
    const nodeId = ua.coerceNodeId(id);
    const access = writable ? "CurrentRead | CurrentWrite" : "CurrentRead";
    const node = space().getNamespace(nodeId.namespace).addVariable({
      nodeId,
      organizedBy: folderAt(browse.slice(0, -1)),
      browseName: browse.at(-1),
      dataType: type,
      valueRank: Array.isArray(value) ? 1 : -1,
      accessLevel: access,
      userAccessLevel: access,
      minimumSamplingInterval: sampling_ms,
    });
    store(node, value, null, "Good");
    const write = node.writeValue.bind(node);
    node.writeValue = (context, data, ...rest) => {
      writes.push([id, data.value.value, (performance.timeOrigin + performance.now()) / 1000]);
      return write(context, data, ...rest);
    };
  },
  set({ values, time, status }) {
    for (const [id, value] of Object.entries(values)) store(find(id), value, time, status);
  },
  get: ({ id }) => find(id).readValue().value.value,
  writes: ({ skip }) => writes.slice(skip),
  publish_every({ ms }) {
    ua.Subscription.minimumPublishingInterval = ms;
  },
  clear() {
    for (const node of space().rootFolder.objects.getFolderElements()) {
      if (node.nodeId.namespace) remove(node);
    }
    writes = [];
    ua.Subscription.minimumPublishingInterval = 10;
  },
};

function remove(node) {
  for (const child of node.getFolderElements?.() ?? []) remove(child);
  space().deleteNode(node);
}

async function main() {
  await server.initialize();
  // Controls keep their variables in namespace 2, and PLCs in 3.
  for (const name of ["control", "plc"]) space().registerNamespace(`urn:test:${name}`);
  requests.clear();
  await server.start();
  answer({ result: server.certificateFile });
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { request, ...given } = JSON.parse(line);
    try {
      answer({ result: requests[request](given) ?? null });
    } catch (error) {
      answer({ error: error.stack });
    }
  }
  process.exit();
}

main();
