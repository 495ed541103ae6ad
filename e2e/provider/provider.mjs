// An OpenID provider for the end-to-end tests: oidc-provider, with a login page that needs no
// password and no other host. Its one argument is JSON, which harness.Provider writes.
import { createPrivateKey, generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import Provider from "oidc-provider";

const { issuer, client, accounts, claimsInIDToken } = JSON.parse(process.argv[2]);
const scope = "openid email profile groups";
const hour = 3600;

// Each start has a key of its own, so a restart is a rotation. It goes through PEM, because
// Node 20 can deadlock if it collects garbage while it exports a key that it has just made.
const made = generateKeyPairSync("rsa", { modulusLength: 2048, privateKeyEncoding: { type: "pkcs8", format: "pem" } });
const key = createPrivateKey(made.privateKey).export({ format: "jwk" });

const provider = new Provider(issuer, {
  clients: [client],
  jwks: { keys: [{ ...key, kid: randomUUID() }] },
  cookies: { keys: [randomUUID()] },
  claims: { email: ["email", "email_verified"], profile: ["name"], groups: ["groups"] },
  conformIdTokenClaims: !claimsInIDToken,
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false }, rpInitiatedLogout: { enabled: false } },
  ttl: { AccessToken: hour, Grant: hour, IdToken: hour, Interaction: hour, Session: hour },
  findAccount: (_, sub) => accounts[sub] && { accountId: sub, claims: () => ({ sub, ...accounts[sub] }) },
  extraTokenClaims: (_, token) => accounts[token.accountId],
  // The client is the company's own, so nobody is asked for consent.
  async loadExistingGrant({ oidc }) {
    const known = oidc.session.grantIdFor(client.client_id);
    if (known) return provider.Grant.find(known);
    const grant = new provider.Grant({ clientId: client.client_id, accountId: oidc.session.accountId });
    grant.addOIDCScope(scope);
    await grant.save();
    return grant;
  },
  // The default page takes its font from another host.
  renderError(ctx, out) {
    ctx.body = out;
  },
});
provider.on("server_error", (_, error) => console.error(error));

const routes = {
  // The login page has a button for each account, and one to decline.
  async interaction(ctx) {
    const { account, decline } = ctx.query;
    if (account || decline) {
      const result = account ? { login: { accountId: account } } : { error: "access_denied" };
      ctx.status = 303;
      ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, result));
      return;
    }
    const buttons = Object.keys(accounts).map((id) => `<button name="account" value="${id}">${id}</button>`);
    ctx.body = `<!doctype html><link rel="icon" href="data:image/png,"><h1>Who are you?</h1>
      <form>${buttons.join("")}<button name="decline" value="1">Decline</button></form>`;
  },
  // A JWT access token, as a person's script would get one. A negative lifetime gives an expired one.
  async mint(ctx) {
    ctx.body = await new provider.AccessToken({
      accountId: ctx.query.account,
      client: await provider.Client.find(client.client_id),
      expiresIn: Number(ctx.query.seconds),
      resourceServer: new provider.ResourceServer(issuer, {
        audience: ctx.query.audience,
        accessTokenFormat: "jwt",
        scope,
      }),
    }).save();
  },
};
provider.use((ctx, next) => (routes[ctx.path.split("/")[1]] ?? (() => next()))(ctx));

const server = createServer(provider.callback()).listen(0, "127.0.0.1", () => {
  console.log(JSON.stringify({ message: "listening", protocol: "http", addr: `127.0.0.1:${server.address().port}` }));
});
