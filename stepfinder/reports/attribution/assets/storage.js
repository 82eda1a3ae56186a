// What the browser keeps between visits. Pages opened from files may all share one localStorage.
//
// Each label is stored once, under its run's fingerprint, so removing it removes it everywhere.
// Each page stores a list of fingerprints: its labels', and a sample of its runs'. A page takes on
// the list stored for its own address and any list that names one of its runs. So labels follow
// a batch that is rewritten, renamed or grown, and stay out of an unrelated one.

const LABEL_KEY = "stepfinder.label.";
const LIST_KEY = "stepfinder.page.";
const FIRST_RELEASE_KEY = "stepfinder.loaded.";
const SAMPLED_RUNS = 50;

class LabelStore {
  #runs;
  #listKey = LIST_KEY + location.pathname;
  /** False once the browser has refused to store something. */
  durable = store("stepfinder.probe", true) && store("stepfinder.probe", undefined);

  constructor(fingerprints) {
    this.#runs = new Set(fingerprints);
    for (const key of storedKeys(FIRST_RELEASE_KEY)) this.#migrate(key);
  }

  /** This page's labels, unchecked. */
  read() {
    const isOurs = (key) => key === this.#listKey || storedList(key).some((one) => this.#runs.has(one));
    const listed = storedKeys(LIST_KEY).filter(isOurs).flatMap(storedList);
    return [...new Set([...this.#runs, ...listed])].map((fingerprint) => stored(LABEL_KEY + fingerprint));
  }

  write(fingerprint, entry) {
    this.#put(LABEL_KEY + fingerprint, entry);
  }

  /** Ties these labels to this page. */
  claim(fingerprints) {
    const stride = Math.ceil(this.#runs.size / SAMPLED_RUNS);
    const sample = [...this.#runs].filter((_, index) => index % stride === 0);
    const list = [...new Set([...fingerprints, ...sample])];
    this.#put(this.#listKey, fingerprints.length ? list : undefined);
  }

  /** The first release kept a page's loaded labels in one value, named after its first and last run. */
  #migrate(key) {
    const ends = key.slice(FIRST_RELEASE_KEY.length);
    if (stored(LIST_KEY + ends)) return;
    const entries = storedList(key).filter((entry) => entry?.fingerprint);
    for (const entry of entries) {
      const own = stored(LABEL_KEY + entry.fingerprint);
      this.write(entry.fingerprint, own ? combined(own, entry) : entry);
    }
    // The old value stays, for the old page.
    this.#put(LIST_KEY + ends, [...ends.split("."), ...entries.map((entry) => entry.fingerprint)]);
  }

  #put(key, value) {
    if (!store(key, value)) this.durable = false;
  }
}

const storedList = (key) => [stored(key) ?? []].flat();

function storedKeys(prefix) {
  try {
    return Object.keys(localStorage).filter((key) => key.startsWith(prefix));
  } catch {
    return [];
  }
}

/** The stored value, or null if there is none or it cannot be read. */
function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

/** Stores a value, or removes it if undefined. Returns whether the browser allowed that. */
function store(key, value) {
  try {
    if (value === undefined) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
