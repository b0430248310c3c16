// Serves oidc-provider on loopback, and prints its issuer URL. Only the sign-in page is ours: it takes any claims.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const [redirectURL, clientSecret, claimsIn] = process.argv.slice(2);
const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");

// To a browser, localhost is another site than 127.0.0.1, as a real provider is.
const issuer = `http://localhost:${server.address().port}`;
const accounts = new Map();
const provider = new Provider(issuer, {
  clients: [{ client_id: "farecap", client_secret: clientSecret, redirect_uris: [redirectURL] }],
  claims: { email: ["email", "email_verified", "xms_edov"], profile: ["groups", "https://example.com/roles"] },
  conformIdTokenClaims: claimsIn === "userinfo",
  pkce: { required: () => true },
  expiresWithSession: () => false,
  features: { devInteractions: { enabled: false } },
  findAccount: (_, id) => ({ accountId: id, claims: () => accounts.get(id) }),
});

const signInPage = `<!DOCTYPE html><html lang="en"><title>Provider</title><link rel="icon" href="data:,">
<main><h1>Provider</h1><form method="post"><p><label for="claims">Claims</label> <input id="claims" name="claims"></p>
<p><button name="answer" value="allow">Allow</button></p><p><button name="answer" value="deny">Deny</button></p></form></main></html>`;

async function interact(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.writeHead(200, { "Content-Type": "text/html" }).end(signInPage);
    return;
  }
  const form = new URLSearchParams(await text(request));
  if (form.get("answer") === "deny") {
    await provider.interactionFinished(request, response, { error: "access_denied", error_description: "The person said no" });
    return;
  }
  const claims = JSON.parse(form.get("claims"));
  accounts.set(claims.sub, claims);
  const grant = new provider.Grant({ accountId: claims.sub, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId: claims.sub }, consent: { grantId: await grant.save() } });
}

const serveProtocol = provider.callback();
server.on("request", (request, response) => (request.url.startsWith("/interaction/") ? interact : serveProtocol)(request, response));
console.log(issuer);
