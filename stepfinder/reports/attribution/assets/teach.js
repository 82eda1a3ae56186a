// The card in which a run is labelled, and saving and loading the labels file.

const LABELS_FILE = "stepfinder-labels.json";
const LABEL_FIELDS = { type: "label-type", reason: "label-note" };

function verdictTag(step, summary) {
  return tag(step === summary.top.step || step === summary.findings[0]?.step ? "✓ confirmed" : "✓ corrected", "good");
}

function drawTeachCard({ summary, run, selected }, labels) {
  const label = labels.of(summary);
  const agent = label && run.steps[label.step].agent;
  fill(
    byId("label-state"),
    label
      ? [verdictTag(label.step, summary), ` Step ${label.step}`, agent && `, by ${agent}`]
      : el("span.muted", {}, "Select the earliest step whose correction would have saved the run."),
  );
  byId("label-fields").hidden = byId("remove").hidden = !label;
  for (const [field, id] of Object.entries(LABEL_FIELDS)) {
    // Left alone while it says the same, so that the caret and a space just typed stay.
    if (byId(id).value.trim() !== (label?.[field] ?? "")) byId(id).value = label?.[field] ?? "";
  }
  const suggested = selected === summary.top.step && !summary.succeeded;
  byId("confirm").firstChild.textContent =
    selected === label?.step ? `Step ${selected} is the root cause` : `${suggested ? "Confirm" : "Mark"} step ${selected} as root cause`;
  byId("confirm").classList.toggle("primary", selected !== label?.step && !summary.succeeded);
  byId("undo").hidden = !labels.canUndo;
}

/** Offers the types already in use and the kinds found, so that one failure gets one name. */
function suggestTypes(summaries, labels) {
  const kinds = summaries.flatMap((summary) => summary.findings.map((finding) => finding.kind));
  const types = new Set([...labels.all.map((entry) => entry.type), ...kinds].filter(Boolean));
  fill(byId("types"), [...types].map((value) => el("option", { value })));
}

function download(text, name) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function saveLabels(labels, trainOn) {
  const { all, here } = labels;
  if (!all.length) return say("There is no label to save. Select a step and press c.");
  const save = (entries, name) => {
    download(labels.fileText(entries), name);
    const others = entries.length - here.length;
    fill(byId("train-title"), `${count(entries.length, "label")} in ${name}`);
    fill(byId("train-command"), `stepfinder train ${trainOn} data.labels=${name} output_dir=my-model`);
    fill(byId("other-batches-count"), count(others, "label"));
    byId("other-batches").hidden = !others;
  };
  save(all, LABELS_FILE);
  labels.unsaved = false;
  labels.onChange();
  byId("save-batch").hidden = !here.length;
  // Under another name, so that it cannot replace the full file.
  byId("save-batch").onclick = () => save(here, "stepfinder-batch-labels.json");
  fill(byId("message"));
  byId("train").showModal();
}

function mergeLabels(labels, name, text) {
  try {
    const { added, foreign, differing, stale } = labels.merge(JSON.parse(text));
    const remarks = [
      `Added ${count(added, "label")} from ${name}.`,
      foreign && `${number(foreign)} matched no run here, and will still be saved.`,
      differing && `Kept this page's step where the file differs, in ${count(differing, "run")}.`,
      stale && `Corrected ${count(stale, "label")} whose agent is not the step's speaker: check the step.`,
    ];
    say(remarks.filter(Boolean).join(" "));
  } catch (error) {
    say(`${name} was not loaded: ${error instanceof SyntaxError ? "it is not JSON" : error.message}.`);
  }
}

function loadLabels(labels, input) {
  const [file] = input.files;
  if (!file) return;
  // Unlike `file.text()`, a FileReader also reads the UTF-16 that Windows tools save.
  const reader = new FileReader();
  reader.onloadend = () => {
    mergeLabels(labels, file.name, reader.result);
    input.value = "";
  };
  reader.readAsText(file);
}

/** Loads the file that the command was given, once, so that a label removed since stays removed. */
function loadGivenLabels(labels, { name, text, digest }) {
  const key = `stepfinder.given.${location.pathname}`;
  if (stored(key) === digest) return;
  const { unsaved } = labels;
  mergeLabels(labels, name, text);
  labels.unsaved = unsaved;
  if (labels.durable) store(key, digest);
}

async function copyCommand({ target: button }) {
  const command = button.previousSibling;
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected";
  }
  setTimeout(() => fill(button, "Copy"), 2000);
}
