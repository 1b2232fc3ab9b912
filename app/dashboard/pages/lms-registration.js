// Registering an LMS: what to paste into it, and what it gives back.

import { done, form, submitButton } from "../actions.js";
import { post } from "../api.js";
import { h } from "../dom.js";
import { card, field, select, toCopy } from "../parts.js";

const DETAILS = { issuer: "Issuer", login_url: "Login URL", keys_url: "Key set URL", token_url: "Token URL", id_claim: "Learner's id (sub, lis_person_sourcedid or a custom parameter)" };
const ours = (path) => new URL(`lti/${path}`, location.href).href;

// For each LMS: its labels for what it asks of us, and its addresses given its site's.
const PLATFORMS = {
  Moodle: {
    where: "In Site administration → Plugins → Manage tools, configure a tool manually. Choose LTI 1.3, New window and the Names and Role Provisioning service, and always share names and email.",
    asks: () => ({ "Tool URL and Redirection URI(s)": ours("launch"), "Initiate login URL": ours("login"), "Public keyset": ours("jwks") }),
    ids: "Then open View configuration details on the tool's card.",
    addresses(url) {
      // Moodle may be in a folder, and the address may be that of any of its pages.
      const root = url.origin + url.pathname.replace(/\/((admin|course|login|mod|my|user)(\/.*)?|index\.php)?$/, "");
      return { site_url: root, issuer: root, login_url: `${root}/mod/lti/auth.php`, keys_url: `${root}/mod/lti/certs.php`, token_url: `${root}/mod/lti/token.php` };
    },
  },
  Canvas: {
    where: "In Admin → Developer Keys, add an LTI key by Paste JSON, and turn it on. In the account's or course's Settings → Apps, add it By Client ID.",
    asks: () => ({ "Redirect URIs": ours("launch"), "LTI 1.3 Configuration": JSON.stringify(canvasKey()) }),
    ids: "The client ID is in the key's Details, and the deployment ID in the app's menu.",
    addresses({ hostname, origin }) {
      const stage = hostname.match(/(\.beta|\.test)\.instructure\.com$/)?.[1] ?? "";
      const sso = `https://sso${stage}.canvaslms.com`;
      return {
        site_url: origin, id_claim: "canvas_user_id", issuer: `https://canvas${stage}.instructure.com`,
        login_url: `${sso}/api/lti/authorize_redirect`, keys_url: `${sso}/api/lti/security/jwks`, token_url: `${sso}/login/oauth2/token`,
      };
    },
  },
  Another: {
    where: "Add an LTI 1.3 tool that opens in a new window, with the Names and Role Provisioning service.",
    asks: () => ({ "Launch and redirect URL": ours("launch"), "Login initiation URL": ours("login"), "The tool's key set": ours("jwks") }),
    ids: "The LMS then shows its ids and addresses.",
    addresses: ({ href }) => ({ site_url: href.replace(/\/$/, "") }),
  },
};

const canvasKey = () => ({
  title: "ktserve",
  description: "Mastery, and what to do next",
  target_link_uri: ours("launch"),
  oidc_initiation_url: ours("login"),
  public_jwk_url: ours("jwks"),
  scopes: ["https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"],
  custom_fields: { canvas_user_id: "$Canvas.user.id" },
  extensions: [{
    platform: "canvas.instructure.com",
    privacy_level: "public",
    settings: { placements: [{ placement: "course_navigation", message_type: "LtiResourceLinkRequest", windowTarget: "_blank" }] },
  }],
});

export function registration(made) {
  const text = (name, more) => h("input", { name, required: true, spellcheck: "false", autocomplete: "off", ...more });
  const kind = select({ onchange: choose }, Object.keys(PLATFORMS).map((name) => [name, name]));
  const site = text(null, { placeholder: "https://lms.school.example", oninput: fillIn });
  const addresses = Object.keys(DETAILS).map((name) => text(name, { required: name !== "id_claim", oninvalid: () => (more.open = true) }));
  const more = h("details", {}, h("summary", {}, "The LMS's addresses"), h("div", { class: "options" }, addresses.map((input) => field(DETAILS[input.name], input))));
  const steps = h("div", { class: "stack" });

  function derived() {
    const typed = site.value.trim();
    const url = URL.parse(typed.includes("://") ? typed : `https://${typed}`);
    return url ? PLATFORMS[kind.value].addresses(url) : {};
  }

  function fillIn() {
    const known = derived();
    for (const input of addresses) input.value = known[input.name] ?? input.value;
  }

  function choose() {
    const { where, asks, ids } = PLATFORMS[kind.value];
    steps.replaceChildren(h("p", {}, where), ...Object.entries(asks()).map(([label, value]) => field(label, toCopy(value))), h("p", {}, ids));
    for (const input of addresses) input.value = "";
    more.open = kind.value === "Another";
    fillIn();
  }

  async function register(data) {
    const { site_url = site.value } = derived();
    await post("admin/lti", { site_url, ...Object.fromEntries([...data].map(([name, value]) => [name, value.trim() || null])) });
    await made();
    return done(`Registered ${site_url}. Its links now open this course.`);
  }

  choose();
  return card("Register an LMS", null, form(register,
    field("LMS", kind), steps,
    h("div", { class: "options" }, field("Site address", site), field("Client ID", text("client_id")), field("Deployment ID", text("deployment_id"))),
    more,
    h("div", { class: "controls" }, submitButton("Register"))));
}
