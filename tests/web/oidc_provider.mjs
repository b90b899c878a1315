// The certified OpenID Connect provider of the `oidc-provider` package, with its own sessions.
// Its arguments are a port and the client's redirect URI. Anyone may sign in, as a nurse.
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { text } from "node:stream/consumers";

const installed = createRequire(new URL("../../web/", import.meta.url)).resolve("oidc-provider");
const { default: Provider } = await import(installed);
const [port, callback] = process.argv.slice(2);

// The package's own pages fetch a font from the internet.
const provider = new Provider(`http://localhost:${port}`, {
  clients: [{ client_id: "beds", client_secret: "the-secret", redirect_uris: [callback], post_logout_redirect_uris: [callback] }],
  claims: { openid: ["sub"], profile: ["name", "groups"], email: ["email"] },
  cookies: { long: { sameSite: "lax" } },
  conformIdTokenClaims: false,
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: sub, groups: ["ward-staff"] }) }),
  async loadExistingGrant({ oidc }) {
    const grant = new provider.Grant({ clientId: "beds", accountId: oidc.session.accountId });
    grant.addOIDCScope("openid profile email");
    await grant.save();
    return grant;
  },
  renderError: (context, error) => (context.body = error),
  features: {
    devInteractions: { enabled: false },
    rpInitiatedLogout: {
      logoutSource: (context, form) =>
        (context.body = `${form}<button form="op.logoutForm" name="logout" value="yes">Sign out everywhere</button>`),
    },
  },
});
const answer = provider.callback();

createServer(async (request, response) => {
  if (!request.url.startsWith("/interaction/")) return answer(request, response);
  const accountId = new URLSearchParams(await text(request)).get("who");
  if (accountId) return provider.interactionFinished(request, response, { login: { accountId } });
  response.setHeader("Content-Type", "text/html");
  response.end('<form method="post"><label>Who are you? <input name="who"></label></form>');
}).listen(port, "127.0.0.1");
