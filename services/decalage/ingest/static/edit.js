// The operator's page for hiding and correcting final sentences.

import { $, call, element, fill, place, query, showName, showProblem } from "./page.js";
import { KEPT_SENTENCES, NO_PLACE, Pane, drawSentence, showTalk } from "./pane.js";
import { Talk } from "./talk.js";

const AIMING_MS = 2000;

function start(where) {
  const language = query.get("language");
  const talk = new Talk(where, { kept: KEPT_SENTENCES, language, original: true });
  const pathOf = (row) => `v1/sessions/${talk.session}/sentences/${row.index}`;

  function tool(label, row, onclick) {
    const ariaLabel = `${label} sentence ${row.index + 1}`;
    return element("button", { className: "small", ariaLabel, onclick }, label);
  }

  function draw(row) {
    if (!row.final) return drawSentence(row);
    const toggle = () => send(pathOf(row), { hidden: !row.hidden }).catch(showProblem);
    const tools = element(
      "div",
      { className: "tools row" },
      !row.hidden && tool("Correct", row, () => correct(pathOf(row), row)),
      tool(row.hidden ? "Restore" : "Hide", row, toggle),
    );
    const withheld = element("p", { className: "withheld" }, "Hidden from the audience");
    return [...(row.hidden ? [withheld] : drawSentence(row)), tools];
  }

  async function send(path, body) {
    await call("PUT", path, { body });
    if (talk.done) talk.refresh();
  }

  function correct(path, { language, text }) {
    const field = Object.assign($("correction").elements.text, { value: text, lang: language });
    $("correction").onsubmit = (event) => {
      event.preventDefault();
      send(path, { language, text: field.value }).then(
        () => $("dialog").close(),
        (error) => fill($("refusal"), error.message),
      );
    };
    fill($("refusal"));
    $("dialog").showModal();
  }

  const pane = new Pane($("captions"), draw);
  // A new sentence must not move another's button under the pointer.
  $("captions").onpointermove = $("captions").onpointerdown = () => pane.hold(AIMING_MS);
  showName(`Correct ${where.room ?? where.session}`);
  talk.on("change", () => showTalk(talk, pane));
}

$("cancel").onclick = () => $("dialog").close();
$("correction").elements.text.onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  $("correction").requestSubmit();
};

if (place()) start(place());
else showProblem(NO_PLACE);
