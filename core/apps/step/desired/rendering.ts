import { digestOf, sameJson } from '../../../base/json.ts';
import { REFRESH, sourcesOf } from '../../../base/model/application.ts';
import { annotation } from '../../../base/model/resource.ts';
import type { Source } from '../../../base/model/source.ts';
import { isRenderSetting } from '../../../base/settings/argocd-cm.ts';
import { surelyAfter } from '../../../platform/runtime/clock.ts';
import { due } from '../../../platform/store/lease.ts';
import { installedPlugins } from '../../../sources/plugins/installed.ts';
import { helmVersionOf } from '../../../sources/render/helm/version.ts';
import type { Update } from '../../item/record.ts';
import { type Desired, type Fetched, type Held, type RenderOrder, renderRequestFor } from '../../repos/desired.ts';
import { trustedKeysOf } from '../../repos/signatures.ts';
import { haveKeysChanged } from '../../repos/sops.ts';
import type { Step } from '../context.ts';

/** A step's side of the talk with `render`: it reads the last result, and orders another where that won't do. */
export class Rendering {
  readonly #step: Step;
  readonly #requestId: string;
  readonly #result: Desired | undefined;
  #order: RenderOrder;
  #isPlaced = false;

  private constructor(step: Step, requestId: string, order: RenderOrder, result: Desired | undefined) {
    this.#step = step;
    this.#requestId = requestId;
    this.#order = order;
    this.#result = result;
  }

  static async open(step: Step): Promise<Rendering> {
    const { runtime, record, config, scope } = step;
    const { settings, client } = step.engine;
    const { app, item, stored } = record;
    const [previous, result] = await Promise.all([record.get('order'), runtime.encryption.decrypt(item, item.desired)]);
    const plugins = installedPlugins(runtime);
    const { generatePaths, ...base } = renderRequestFor(app, sourcesOf(app.spec), config.controlNamespace);
    const renderSettings = Object.entries(settings).filter(([key]) => isRenderSetting(key));
    // The installation's own version counts too, as Kustomize uses it and a file in Git may drop a source's.
    const helmVersions = [{}, ...base.sources].map((source) => helmVersionOf(source, settings));
    const keys = trustedKeysOf(scope.rules.spec);
    const signing = keys.length > 0 ? { signatureKeys: keys } : undefined;
    const requestId = digestOf([
      app.metadata.uid,
      base,
      Object.fromEntries(renderSettings),
      scope.rules.spec.sourceRepos,
      // A stored render whose id names no version was made by Helm 4, and stays good for as long as that is chosen.
      ...(helmVersions.includes('3') ? helmVersions : []),
      ...(signing ? [signing, (await config.settings()).gpgKeys] : []),
      // Any plugin may claim any folder.
      ...(plugins.length > 0 ? [plugins, generatePaths] : []),
    ]);

    // A catalog that another worker has outrun would render without a CRD's resources, and prune them.
    const catalog = await client?.catalog(result?.capabilities !== undefined);
    const capabilities = catalog && {
      kubeVersion: catalog.kubeVersion,
      apiVersions: catalog.apiVersionsKeeping(previous?.request.capabilities?.apiVersions),
    };
    const request = { ...base, generatePaths, capabilities };
    const isNew = !previous || item.requestId !== requestId;
    const order = isNew ? { request, notBefore: Date.now(), ...signing } : previous;
    const isStale = await haveKeysChanged(config, base.app.project, result?.sopsKeys ?? result?.held?.ahead.sopsKeys);
    const rendering = new Rendering(step, requestId, order, isStale ? undefined : result);
    if (isNew || isStale) rendering.#place({});
    if (!isNew && result?.capabilities && digestOf(previous.request.capabilities) !== digestOf(capabilities))
      rendering.#place({ request });
    if ((stored.refreshAt ?? 0) > (record.facts.refreshedAt ?? 0)) {
      rendering.noOlderThan(stored.refreshAt ?? 0, annotation(app, REFRESH) === 'hard');
    }
    return rendering;
  }

  /** The render of the app as it is now, or undefined while that is still to come. */
  get desired(): Desired | undefined {
    const result = this.#result;
    if (result?.requestId !== this.#requestId || result.served < this.#order.notBefore) return undefined;
    if (!sameJson(result.held?.revisions ?? null, this.held ?? null)) return undefined;
    return !result.capabilities || result.capabilities === digestOf(this.#order.request.capabilities)
      ? result
      : undefined;
  }

  get held(): Held | undefined {
    return this.#order.held;
  }

  /** Makes `desired` wait for a render at the held revisions, and for the others to be no older than the given time. */
  hold(held: Held | undefined, resolveAfter = 0): void {
    const hard = this.#order.hard && !this.desired;
    const isNew = !sameJson(held ?? null, this.held ?? null);
    if (isNew) this.#place({ held });
    if (isNew) this.noOlderThan(Date.now(), hard);
    this.noOlderThan(resolveAfter, hard);
  }

  /** Makes `desired` wait for revisions that were resolved at or after the given time. */
  noOlderThan(time: number, hard = false): void {
    const { notBefore: placed, askedAt = [placed] } = this.#order;
    const mayFollow = (one: number, other: number) => surelyAfter(this.#step.runtime, one) > other;
    if (!mayFollow(time, placed) || askedAt.includes(time)) return;
    const notBefore = Math.max(time, placed + 1);
    const recent = [...askedAt, time].filter((one) => mayFollow(one, notBefore));
    this.#place({ notBefore, askedAt: recent.length > 0 ? recent : undefined, hard: hard || undefined });
  }

  /** A render of other sources, or undefined while that is still to come. */
  async pinned(id: string, sources: Source[]): Promise<Fetched | undefined> {
    const { runtime, record } = this.#step;
    if (this.#order.pinned?.id !== id) this.#place({ pinned: { id, sources } });
    const fetched = await runtime.encryption.decrypt(record.item, record.item.fetched);
    return fetched?.id === id ? fetched : undefined;
  }

  /** The order that has been placed since this was last called, if any has. */
  takeUpdate(): Update {
    if (!this.#isPlaced) return {};
    this.#isPlaced = false;
    return { values: { order: this.#order }, attributes: { requestId: this.#requestId }, change: due('render') };
  }

  #place(change: Partial<RenderOrder>): void {
    this.#order = { ...this.#order, ...change };
    this.#isPlaced = true;
  }
}
