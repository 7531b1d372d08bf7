import { inflateRawSync } from 'node:zlib';

const binariesIn = (json) => json.matchAll(/"B":"([^"]*)"/g).map(([, text]) => Buffer.from(text, 'base64'));

function inflated(bytes) {
  try {
    return inflateRawSync(bytes).toString('latin1');
  } catch {
    return '';
  }
}

/** Checks the `secret` invariant. A story's referee extends it, and hears of whatever else it has a method for. */
export class Referee {
  violations = [];
  /** The work that was seen, by kind. A story that did nothing would break no invariant either. */
  counts = {};
  #items = new Map();

  constructor(world) {
    this.world = world;
  }

  broken(invariant, message) {
    this.violations.push({ invariant, message });
    this.world.note(`BROKEN ${invariant}: ${message}`);
  }

  shown(where, text) {
    const leak = this.world.rig.secrets.find((secret) => text.includes(secret));
    if (leak) this.broken('secret', `${where} holds ${leak}: ${text.slice(0, 600)}`);
  }

  logged(worker, line) {
    if (!line.startsWith('{"_aws"'))
      this.world.note(`LOG ${worker.name} ${line.replace(/^\{"time":"[^"]*",/, '').slice(0, 400)}`);
    this.shown('the log', line);
  }

  storing(input) {
    const text = JSON.stringify(input);
    this.shown('the table', text);
    for (const bytes of binariesIn(text)) this.shown('the table', bytes.toString('latin1'));
  }

  /** What is only compressed is still readable. */
  checkTable(items) {
    for (const bytes of binariesIn(JSON.stringify(items))) this.shown('the table', inflated(bytes));
  }

  /** An item of the table as `item`, and beside it those of its encrypted values that are named. */
  async open(key, boxes) {
    const { table, encryption } = this.world.rig.operator;
    const last = this.#items.get(`${key.pk} ${key.sk}`) ?? {};
    const now = { item: await table.get(key) };
    for (const box of boxes) {
      const isSame = box in last && now.item?.[box]?.digest === last.item?.[box]?.digest;
      now[box] = isSame ? last[box] : await encryption.decrypt(key, now.item?.[box]);
    }
    this.#items.set(`${key.pk} ${key.sk}`, now);
    return now;
  }

  /** `(sk, worker)`: a worker has taken an app's lease. */
  leased() {}

  /** `({ pk, sk })`: an item has been deleted, or an encrypted value written to it. */
  async stored() {}

  /** `(worker, { server, plural, namespace, name })`: a write is leaving for a cluster. */
  sending() {}

  /** `({ server, type, plural, object, before }, worker)`: an event of a cluster. People and controllers are no worker. */
  happened() {}

  /** `(worker, name, request, answer)`: a call has reached one of `rig.hosts`. The caller may never get the answer. */
  async called() {}

  /** The last checks, once all is well or the time for that has run out. */
  async finish() {}
}
