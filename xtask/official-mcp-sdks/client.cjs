// @ts-check
// Uses all that the first server in ~/servers.json offers, through the official TypeScript SDK, and prints the answers.

const { execFile } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const sdk = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

/**
 * @typedef {"url" | "command" | "client_id" | "client_secret" | "signing_key" | "client_metadata_url" | "issuer"
 *   | "identity_provider" | "id_token"} TextKey
 * @type {Record<TextKey, string> & { type: "stdio" | "http" | "sse", signs_in?: boolean, dpop?: boolean }}
 */
const server = Object.values(JSON.parse(fs.readFileSync(`${process.env.HOME}/servers.json`, "utf8")))[0];
const callback = http.createServer((_, response) => response.end()).unref();
/** @type {Promise<URLSearchParams>} */
const redirected = once(callback, "request").then(([request]) => new URLSearchParams(request.url.split("?")[1]));

/** The SDK leaves storage and the browser to its user. @returns {Promise<sdk.OAuthClientProvider>} */
async function signInByBrowser() {
  await once(callback.listen(0, "127.0.0.1"), "listening");
  const redirectUrl = `http://127.0.0.1:${/** @type {any} */ (callback.address()).port}/callback`;
  const { client_id, client_secret } = server;
  /** @type {Record<string, any>} */
  const kept = { client: client_id && { client_id, client_secret } };
  const dpop = server.dpop ? await sdk.DpopSession.create() : undefined;
  return {
    redirectUrl,
    clientMetadataUrl: server.client_metadata_url,
    clientMetadata: { client_name: "TypeScript SDK", redirect_uris: [redirectUrl] },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    redirectToAuthorization: (url) => void execFile(String(process.env.BROWSER), [url.href]),
    dpop: () => dpop,
  };
}

/** @returns {Promise<sdk.OAuthClientProvider | undefined>} */
async function chooseProvider() {
  const { client_id: clientId, client_secret: clientSecret, issuer: expectedIssuer } = server;
  if (server.identity_provider) {
    /** @type {(context: sdk.CrossAppAccessContext) => Promise<string>} */
    const assertion = async ({ authorizationServerUrl: audience, resourceUrl: resource }) => {
      const request = { idpUrl: server.identity_provider, idToken: server.id_token, clientId, audience, resource };
      return (await sdk.discoverAndRequestJwtAuthGrant(request)).jwtAuthGrant;
    };
    return new sdk.CrossAppAccessProvider({ clientId, clientSecret, assertion });
  }
  if (server.signing_key) {
    const privateKey = fs.readFileSync(server.signing_key, "utf8");
    return new sdk.PrivateKeyJwtProvider({ clientId, privateKey, algorithm: "ES256", expectedIssuer });
  }
  if (expectedIssuer) return new sdk.ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer });
  return server.signs_in ? signInByBrowser() : undefined;
}

/** @type {(authProvider?: sdk.OAuthClientProvider) => Promise<sdk.Client>} */
async function connect(authProvider) {
  const mode = server.type === "sse" ? "legacy" : "auto";
  const client = new sdk.Client({ name: "typescript-sdk", version: "1.0.0" }, { versionNegotiation: { mode } });
  if (server.type === "stdio") {
    await client.connect(new StdioClientTransport({ command: server.command }));
    return client;
  }
  const Transport = server.type === "sse" ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport;
  const transport = new Transport(new URL(server.url), { authProvider });
  try {
    await client.connect(transport);
    return client;
  } catch (error) {
    if (!(error instanceof sdk.UnauthorizedError) || (await authProvider?.tokens())) throw error;
    callback.ref();
    await transport.finishAuth(await redirected);
    return connect(authProvider);
  }
}

async function main() {
  const client = await connect(await chooseProvider());
  const offers = client.getServerCapabilities();
  for (const { name } of (await client.listTools()).tools) {
    console.log(JSON.stringify(await client.callTool({ name, arguments: { text: "héllo" } })));
  }
  for (const { uri } of offers?.resources ? (await client.listResources()).resources : []) {
    console.log(JSON.stringify(await client.readResource({ uri })));
  }
  for (const { name } of offers?.prompts ? (await client.listPrompts()).prompts : []) {
    console.log(JSON.stringify(await client.getPrompt({ name })));
  }
  await client.close();
  callback.close().closeAllConnections();
}

main();
