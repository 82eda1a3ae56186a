// The user's labels, with undo. An entry has the fields that stepfinder/data/labels.py reads.

const TEXT_FIELDS = ["agent", "reason", "type", "id", "question_digest"];

class Labels {
  #entries;
  #history = [];
  /** The field being typed in, whose keystrokes make one change to undo. */
  #typingIn = null;
  #runs;
  #store;
  #version;
  unsaved = false;
  onChange = () => {};

  constructor(summaries, version) {
    this.#runs = new Map(summaries.map((summary) => [summary.identity.fingerprint, summary]));
    this.#version = version;
    this.#store = new LabelStore(this.#runs.keys());
    this.#restore();
    this.#store.claim([...this.#entries.keys()]);
    addEventListener("storage", () => {
      if (!this.durable) return;
      this.#restore();
      this.onChange();
    });
  }

  get durable() {
    return this.#store.durable;
  }

  get all() {
    return [...this.#entries.values()];
  }

  /** The labels of this page's runs. The rest came from other batches. */
  get here() {
    return this.all.filter((entry) => this.#runs.has(entry.fingerprint));
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  of(summary) {
    return this.#entries.get(summary.identity.fingerprint);
  }

  /** A label that moves to another step keeps its type and note. */
  set(summary, step) {
    const { fingerprint } = summary.identity;
    this.#change([[fingerprint, this.#fitted({ ...this.of(summary), fingerprint, step, agent: undefined })]]);
  }

  describe(summary, field, text) {
    const { fingerprint } = summary.identity;
    const changes = [[fingerprint, { ...this.of(summary), [field]: text.trim() || undefined }]];
    if (this.#typingIn === fingerprint + field) this.#apply(changes);
    else this.#change(changes);
    this.#typingIn = fingerprint + field;
  }

  remove(summary) {
    this.#change([[summary.identity.fingerprint, undefined]]);
  }

  /** Takes back the last change, and returns the fingerprints that it touched. */
  undo() {
    const before = this.#history.pop();
    this.#apply(before);
    return before.map(([fingerprint]) => fingerprint);
  }

  fileText(entries) {
    const lines = entries.map((entry) => `    ${JSON.stringify(entry)}`);
    return `{\n  "format_version": ${this.#version},\n  "labels": [\n${lines.join(",\n")}\n  ]\n}\n`;
  }

  /** Adds a labels file's content, and counts what happened. A bad file throws and adds nothing. */
  merge(file) {
    const entries = this.#checked(file);
    const added = entries.filter((entry) => !this.#entries.has(entry.fingerprint));
    const merged = entries.map((entry) => this.#fitted(combined(this.#entries.get(entry.fingerprint) ?? entry, entry)));
    const changed = merged.filter((entry) => !same(entry, this.#entries.get(entry.fingerprint)));
    if (changed.length) this.#change(changed.map((entry) => [entry.fingerprint, entry]));
    return {
      added: added.length,
      foreign: added.filter((entry) => !this.#runs.has(entry.fingerprint)).length,
      differing: entries.filter((entry, index) => merged[index].step !== entry.step).length,
      stale: added.filter((entry) => entry.agent && agentKey(entry.agent) !== agentKey(this.#fitted(entry).agent)).length,
    };
  }

  #checked(file) {
    if (file?.format_version > this.#version) throw new Error("a newer StepFinder wrote it");
    if (file?.format_version !== this.#version || !Array.isArray(file.labels)) {
      throw new Error("it is not a labels file");
    }
    const entries = new Map();
    for (const [index, entry] of file.labels.entries()) {
      if (!this.#namesAStep(entry)) throw new Error(`labels[${index}] does not name a step of a log`);
      const notText = TEXT_FIELDS.find((field) => typeof (entry[field] ?? "") !== "string");
      if (notText) throw new Error(`the ${notText} of labels[${index}] is not text`);
      const earlier = entries.get(entry.fingerprint) ?? entry;
      if (earlier.step !== entry.step) throw new Error(`labels[${index}] contradicts an earlier entry`);
      entries.set(entry.fingerprint, combined(earlier, entry));
    }
    return [...entries.values()];
  }

  #namesAStep(entry) {
    if (typeof entry?.fingerprint !== "string" || !Number.isInteger(entry.step)) return false;
    return entry.step >= 0 && entry.step < (this.#runs.get(entry.fingerprint)?.length ?? Infinity);
  }

  /** The entry with its run's identity and its step's speaker, which `train` insists on. */
  #fitted(entry) {
    const summary = this.#runs.get(entry.fingerprint);
    if (!summary) return entry;
    return { ...summary.identity, ...entry, ...summary.identity, agent: speakers(summary)[entry.step] ?? entry.agent };
  }

  #change(changes) {
    this.#history.push(changes.map(([fingerprint]) => [fingerprint, this.#entries.get(fingerprint)]));
    this.#apply(changes);
  }

  #apply(changes) {
    for (const [fingerprint, entry] of changes) {
      if (entry) this.#entries.set(fingerprint, entry);
      else this.#entries.delete(fingerprint);
      this.#store.write(fingerprint, entry);
    }
    this.#store.claim([...this.#entries.keys()]);
    this.#typingIn = null;
    this.unsaved = true;
    this.onChange();
  }

  #restore() {
    this.#entries = new Map();
    for (const kept of this.#store.read().filter((entry) => this.#namesAStep(entry))) {
      const entry = this.#fitted(kept);
      if (entry.agent !== kept.agent) this.#store.write(entry.fingerprint, entry);
      this.#entries.set(entry.fingerprint, entry);
    }
  }
}

/** Two labels of one run as one. The first's step and type win; the other's words join its note. */
function combined(kept, other) {
  const agrees = kept.step === other.step;
  const type = kept.type || (agrees && other.type) || undefined;
  const differences = [!agrees && `step ${other.step}`, other.type !== type && other.type].filter(Boolean);
  const remark = [differences.length && `[${differences.join(", ")}]`, other.reason].filter(Boolean).join(" ");
  const isNew = [other.reason, other.type !== type && other.type].some((text) => text && !kept.reason?.includes(text));
  const reason = [kept.reason, isNew && remark].filter(Boolean).join("\n") || undefined;
  return { ...other, ...kept, agent: kept.agent, type, reason };
}

const same = (one, other) => other && Object.keys(one).every((key) => `${one[key]}` === `${other[key]}`);
const agentKey = (name) => name.replace(/(\([^()]*\)|\[[^[\]]*\])\s*$/, "").trim().toLowerCase();

/** Each step's speaker, exactly as the log names it. */
function speakers(summary) {
  return (summary.speakers ??= parseBlock(summary.block).steps.map((step) => step.rawAgent ?? step.agent));
}
