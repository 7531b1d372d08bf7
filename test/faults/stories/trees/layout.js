// What a team keeps in Git, as plain data, and the changes that it makes to that.

import { seeded } from '../../random.js';

const NAMES = ['ash', 'birch', 'cedar', 'elm', 'fir', 'oak', 'pine', 'yew'];
const TEAMS = ['red', 'blue'];
const KINDS = ['PersistentVolumeClaim', 'PersistentVolumeClaim', 'Gadget', 'ConfigMap'];
const MARKS = [[], [], [], [], [], [], ['Prune'], ['Delete'], ['helm'], ['Prune', 'Delete'], ['Prune', 'helm']];
const CONTAINERS = [
  { kind: 'Namespace', name: 'shop' },
  { kind: 'Namespace', name: 'mail' },
  { kind: 'CustomResourceDefinition', name: 'gadgets' },
];
const MAX_APPS = 4;

const isContainer = ({ kind }) => CONTAINERS.some((container) => container.kind === kind);

/**
 * Makes the changes of one commit to a layout. An app's `home` is `root`, which names it itself, `services`, a set of
 * folders, or a team, whose parent app a second set makes.
 */
class Editor {
  constructor(layout, random, index) {
    Object.assign(this, { layout, random, index });
  }

  #freeName() {
    return this.random.pick(NAMES.filter((name) => !this.layout.apps.some((app) => app.name === name)));
  }

  #app() {
    return this.random.pick(this.layout.apps);
  }

  #beside({ cluster }) {
    return this.random.pick(this.layout.apps.filter((app) => app.cluster === cluster));
  }

  #home(cluster) {
    return this.random.pick(
      [...this.layout.homes, ...TEAMS].filter((home) => home !== 'services' || cluster === 'home'),
    );
  }

  #newApp(cluster) {
    const name = this.#freeName();
    const tool = this.random.pick(['plain', 'plain', 'plain', 'helm', 'kustomize']);
    const app = { name, folder: name, cluster, tool, home: this.#home(cluster), objects: [] };
    this.layout.apps.push(app);
    return app;
  }

  addApp() {
    if (this.layout.apps.length < MAX_APPS) this.addObject(this.#newApp(this.random.chance(0.25) ? 'edge' : 'home'));
  }

  dropApp(app = this.#app()) {
    if (this.layout.apps.length > 1) this.layout.apps = this.layout.apps.filter((other) => other !== app);
  }

  dropHome() {
    const { home } = this.#app();
    for (const app of this.layout.apps) if (app.home === home) this.dropApp(app);
  }

  renameApp() {
    const app = this.#app();
    app.name = this.#freeName();
    if (this.random.chance(0.5)) this.renameFolder(app);
  }

  renameFolder(app = this.#app()) {
    app.folder = `${app.name}-${this.index}`;
  }

  renameTeam() {
    const team = this.random.pick(TEAMS);
    this.layout.teams[team] = this.layout.teams[team] === team ? `new-${team}` : team;
  }

  renameSet() {
    const set = this.random.pick(Object.keys(this.layout.sets));
    this.layout.sets[set] = this.layout.sets[set] === set ? `all-${set}` : set;
  }

  moveApp() {
    const app = this.#app();
    app.home = this.#home(app.cluster);
  }

  changeTool() {
    this.#app().tool = this.random.pick(['plain', 'helm', 'kustomize']);
  }

  splitApp() {
    const app = this.#app();
    if (this.layout.apps.length < MAX_APPS) this.moveObject(app, this.#newApp(app.cluster));
  }

  mergeApps() {
    const from = this.#app();
    const to = this.#beside(from);
    for (const _ of [...from.objects]) this.moveObject(from, to);
  }

  addObject(app = this.#app()) {
    const { random, index } = this;
    if (app.objects.length > 3) return;
    app.objects.push({
      kind: random.pick(KINDS),
      name: `o${index}-${random.hex(3)}`,
      namespace: random.pick(['faults', 'shop', 'shop', 'mail']),
      marks: random.pick(MARKS),
      wave: random.pick([0, 0, 1]),
      since: index,
      version: index,
    });
  }

  /** Several apps may name one Namespace or CRD. */
  addContainer() {
    const [app, container] = [this.#app(), this.random.pick(CONTAINERS)];
    if (!app.objects.some(({ name }) => name === container.name)) app.objects.push({ ...container });
  }

  dropObject() {
    const { objects } = this.#app();
    if (objects.length > 1) objects.splice(this.random.between(0, objects.length - 1), 1);
  }

  editObject() {
    for (const object of this.#app().objects) if (!isContainer(object)) object.version = this.index;
  }

  moveObject(from = this.#app(), to = this.#beside(from)) {
    const moved = from.objects.splice(this.random.between(0, from.objects.length - 1), 1);
    to.objects.push(...moved.filter(({ name }) => !to.objects.some((other) => other.name === name)));
  }

  /** The Secret of `edge` points at the other of two servers. */
  replaceCluster() {
    this.layout.edge = 3 - this.layout.edge;
  }
}

const CHANGES = Object.entries({
  moveObject: 8,
  renameApp: 4,
  moveApp: 4,
  addObject: 3,
  dropObject: 3,
  addApp: 3,
  addContainer: 3,
  splitApp: 3,
  mergeApps: 2,
  dropApp: 2,
  renameFolder: 2,
  renameTeam: 2,
  editObject: 2,
  dropHome: 1,
  renameSet: 1,
  changeTool: 1,
  replaceCluster: 1,
}).flatMap(([change, weight]) => Array(weight).fill(change));

/** A line of layouts, each one to three changes from the last, or a revert of it. */
export function invent(seed, first, length) {
  const random = seeded(seed);
  const start = {
    homes: random.pick([['root'], ['services'], ['root', 'services'], ['root', 'services', 'services']]),
    sets: { teams: 'teams', services: 'services' },
    teams: Object.fromEntries(TEAMS.map((team) => [team, team])),
    hasOneProject: random.chance(0.5),
    edge: 1,
    apps: [],
  };
  const edited = (before, index, changes) => {
    const editor = new Editor(structuredClone(before), random, index);
    for (const change of changes) {
      editor[change]();
      editor.layout.apps = editor.layout.apps.filter(({ objects }) => objects.length > 0);
    }
    return { ...editor.layout, changes };
  };
  const line = [edited(start, first, ['addApp', 'addApp', 'addObject', 'addObject', 'addContainer', 'addContainer'])];
  while (line.length < length) {
    const changes = Array.from({ length: random.between(1, 3) }, () => random.pick(CHANGES));
    const reverts = line.length > 1 && random.chance(0.15);
    line.push(reverts ? { ...line.at(-2), changes: ['revert'] } : edited(line.at(-1), first + line.length, changes));
  }
  return line;
}
