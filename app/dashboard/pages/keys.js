// Making keys for this course, and revoking them.

import { actionButton, done, form, outcome, submitButton, warning } from "../actions.js";
import { course, get, request } from "../api.js";
import { courseAddress } from "../courses.js";
import { h } from "../dom.js";
import { counted, moment, naturally } from "../format.js";
import { live } from "../live.js";
import { address, card, field, nothing, select, table, toCopy } from "../parts.js";
import { sessionToken } from "../session.js";
import { managePage } from "./manage.js";

const KINDS = [
  ["teacher", "A teacher: sees some classes"], ["read", "A head of course: sees every learner"],
  ["send", "A platform that only sends answers"], ["write", "A platform that also reads and changes"], ["admin", "An admin"],
];
const RIGHTS = { send: "Sends answers", read: "Reads", write: "Reads and writes", admin: "Admin" };

async function choices() {
  const [{ groups }, own, { courses }] = await Promise.all([get("groups"), request("GET", "key"), request("GET", "courses")]);
  return { groups, mayReachAll: !own.courses && courses.length > 1 };
}

const nameOf = ({ name, key_id }) => name || key_id;

/** A key's maker, if that is listed; and the keys that it made, and theirs in turn. */
function lineage(keys) {
  const byActor = new Map(keys.map((listed) => [`key:${listed.key_id}`, listed]));
  const children = new Map(keys.map((listed) => [listed, []]));
  const makerOf = ({ made_by }) => byActor.get(made_by);
  for (const listed of keys) children.get(makerOf(listed))?.push(listed);
  const madeBy = (listed) => children.get(listed).flatMap((made) => [made, ...madeBy(made)]);
  return { makerOf, madeBy };
}

export function keysPage(asked, { signal }) {
  const list = live({ signal, load: () => request("GET", "admin/keys"), draw });
  const maker = live({ signal, load: choices, draw: (found) => newKey(found, asked.group, list.reload) });
  const result = outcome();

  const revoke = (id, called, cascade, note) => confirm(`Revoke ${called}? Whoever uses ${cascade ? "them" : "it"} is shut out at once, even you.${note}`) && result.run(async () => {
    await request("DELETE", `admin/keys/${id}?cascade=${cascade}`);
    await list.reload();
    list.querySelector("[tabindex]")?.focus();
    return done(`Revoked ${called}.`);
  });

  function row(listed, { makerOf, madeBy }) {
    const { key_id, role, courses, groups, made_by, created_at, revoked_at } = listed;
    const called = nameOf(listed);
    const reach = groups ? groups.join(", ") || "no class" : courses?.join(", ") ?? "all courses";
    const parent = makerOf(listed);
    const made = madeBy(listed).filter((each) => !each.revoked_at);
    const those = `the ${counted(made.length, "key")} that it made`;
    const all = revoked_at ? `the ${counted(made.length, "key")} that ${called} made` : `${called} and ${those}`;
    return [
      [called, h("small", { class: "quiet" }, moment(created_at))],
      [RIGHTS[role], h("small", { class: "quiet name" }, reach)],
      parent ? nameOf(parent) : made_by?.replace(/^key:/, "") ?? "not known",
      [
        revoked_at ? h("span", { class: "quiet" }, "Revoked")
          : actionButton("Revoke", () => revoke(key_id, called, false, made.length ? ` This leaves ${those}.` : ""), { "aria-label": `Revoke: ${called}`, "data-key": key_id }),
        made.length > 0 && [" ", actionButton(`Revoke ${revoked_at ? "" : "with "}${those}`, () => revoke(key_id, all, true, `\n\n${made.map(nameOf).join(", ")}`))],
      ],
    ];
  }

  function draw({ keys }) {
    const own = keys.filter(({ courses }) => !courses || courses.includes(course())).reverse();
    const family = lineage(keys);
    return card("Keys that reach this course", null, own.length ? table("Keys", { Key: "", Rights: "", "Made by": "name", Status: "end" }, own.map((each) => row(each, family))) : nothing("None yet."));
  }

  return managePage("keys", "A key signs in to this dashboard, and to the API.",
    !sessionToken() && warning("This service runs with KTSERVE_AUTH=off, so everyone sees everything, with or without a key."), maker, result, list);
}

function newKey({ groups, mayReachAll }, chosen, made) {
  const names = groups.map(({ group_id }) => group_id).sort(naturally);
  const boxes = names.map((name) => h("input", { type: "checkbox", checked: name === chosen }));
  const classes = h("fieldset", {}, h("legend", {}, "Classes"),
    names.length ? names.map((name, n) => h("label", { class: "check" }, boxes[n], name)) : h("a", { href: address("classes") }, "Make a class first"));

  const everywhere = h("input", { type: "checkbox" });
  const reach = h("div", { hidden: true }, mayReachAll && h("label", { class: "check" }, everywhere, "For all courses, later ones too"));

  function onchange({ target }) {
    classes.hidden = target.value !== "teacher";
    reach.hidden = !classes.hidden || !mayReachAll;
  }

  async function make(data) {
    const teacher = data.get("kind") === "teacher";
    const ticked = names.filter((_, n) => boxes[n].checked);
    if (teacher && !ticked.length) throw new Error("Tick the teacher's classes.");
    const where = everywhere.checked && !teacher ? { all_courses: true } : { courses: [course()] };
    const asked = { role: teacher ? "read" : data.get("kind"), name: data.get("name"), ...where, groups: teacher ? ticked : null };
    const { key: secret, role } = await request("POST", "admin/keys", asked);
    made();
    return h("div", { class: "done stack" },
      h("p", {}, `The key for ${asked.name} is shown this once. Copy it now, and pass it on privately.`),
      role !== "send" && field("Sign-in link", toCopy(new URL(courseAddress(course(), `#key=${secret}`), location.href))),
      field("The key alone", toCopy(secret)));
  }

  return card("New key", null, form(make,
    field("Whose it is", h("input", { name: "name", required: true, maxlength: 512, placeholder: "Ms Okafor" })),
    field("For", select({ name: "kind", onchange }, KINDS)),
    classes, reach,
    h("div", { class: "controls" }, submitButton("Make the key"))));
}
