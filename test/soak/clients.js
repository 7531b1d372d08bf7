// Those who stay connected to Driftless: a browser, a client of the stream, and a receiver of notifications.
import { createServer } from 'node:http';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { chromium } from 'playwright-core';
import { close, LOOPBACK, listen } from '../../infra/local/loopback.ts';
import { findChromium } from '../../scripts/setup/chromium.mjs';

/** The list and one app's page, which are never reloaded. Each client's `problems` says where it lags behind `apps`. */
export async function openPages({ url, token }, shown, fail) {
  const browser = await chromium.launch({
    executablePath: findChromium(),
    args: ['--disable-gpu', '--disable-quic'],
    handleSIGINT: false,
    handleSIGTERM: false,
  });
  const context = await browser.newContext({ baseURL: url, reducedMotion: 'reduce' });
  context.setDefaultTimeout(120_000);
  await context.addCookies([{ name: 'argocd.token', value: token, url }]);
  async function open(path) {
    const page = await context.newPage();
    page.on('pageerror', (error) => fail(`${path} threw: ${error.stack}`));
    page.on('crash', () => fail(`${path} crashed`, { isFatal: true }));
    await page.goto(path);
    const session = await context.newCDPSession(page);
    await session.send('Performance.enable');
    return { page, session };
  }
  const [list, single] = [await open('/applications'), await open(`/applications/${shown}`)];

  async function measure({ session }) {
    await session.send('HeapProfiler.collectGarbage');
    const { metrics } = await session.send('Performance.getMetrics');
    const read = (wanted) => metrics.find(({ name }) => name === wanted).value;
    return { heapMb: read('JSHeapUsedSize') / 2 ** 20, nodes: read('Nodes'), listeners: read('JSEventListeners') };
  }

  return {
    measure: () => Promise.all([list, single].map(measure)),
    async problems(apps) {
      const textOf = ({ page }) => page.locator('body').innerText();
      const names = apps.map(({ metadata }) => metadata.name);
      const passing = (words) => String([...new Set(words.filter((word) => word.includes('-passing-')))].sort());
      const revision = apps[names.indexOf(shown)]?.status.sync.revision.slice(0, 7);
      return [
        passing((await textOf(list)).split(/[\s/]+/)) !== passing(names) && 'the list shows other apps than there are',
        !(await textOf(single)).includes(revision) && `the page of ${shown} does not show ${revision}`,
      ].filter(Boolean);
    },
    stop: () => browser.close(),
  };
}

/** Knows the apps only from events, and opens each stream at the last one's bookmark. */
export function followStream({ url, token }, fail) {
  const known = new Map();
  const stopping = new AbortController();
  const counts = { streams: 0, events: 0 };
  let position = '';

  async function read() {
    const query = `allowWatchBookmarks=true${position && `&resourceVersion=${position}`}`;
    const request = { headers: { authorization: `Bearer ${token}` }, signal: stopping.signal };
    const response = await fetch(`${url}/api/v1/stream/applications?${query}`, request);
    if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
    counts.streams++;
    for await (const line of createInterface({ input: Readable.fromWeb(response.body) })) {
      if (!line.trim()) continue;
      const { result } = JSON.parse(line);
      if (!result) throw new Error(line);
      counts.events++;
      if (result.type === 'BOOKMARK') position = result.resourceVersion;
      else if (result.type === 'DELETED') known.delete(result.application.metadata.name);
      else known.set(result.application.metadata.name, result.application);
    }
  }
  void (async () => {
    while (!stopping.signal.aborted) {
      await read().catch((error) => {
        if (!stopping.signal.aborted) fail(`The stream failed: ${error}`);
        return sleep(1000);
      });
    }
  })();

  const summary = (app) => [app?.status?.sync?.status, app?.status?.operationState?.finishedAt].join();
  return {
    counts,
    problems: (apps) => [
      ...(known.size === apps.length ? [] : [`the stream told of ${known.size} apps, not ${apps.length}`]),
      ...apps
        .filter((app) => summary(app) !== summary(known.get(app.metadata.name)))
        .map(({ metadata }) => `the stream is behind on ${metadata.name}`),
    ],
    stop: () => stopping.abort(),
  };
}

export const SUBSCRIBED = 'notifications.argoproj.io/subscribe.on-sync-succeeded.soak';

export async function startReceiver({ control }) {
  const lastHeard = new Map();
  const counts = { notifications: 0 };
  const server = createServer(async (request, response) => {
    const { subject, operation } = await json(request);
    counts.notifications++;
    lastHeard.set(subject.name, [lastHeard.get(subject.name) ?? '', operation.finishedAt].sort()[1]);
    response.end();
  });
  const data = { 'service.webhook.soak': `url: http://${LOOPBACK}:${await listen(server)}` };
  await control.patch({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'argocd-notifications-cm' } }, { data });
  return {
    counts,
    problems: (apps) =>
      apps
        .filter(({ metadata }) => SUBSCRIBED in (metadata.annotations ?? {}))
        .filter(({ metadata, status }) => lastHeard.get(metadata.name) !== status.operationState?.finishedAt)
        .map(({ metadata }) => `no notification of the last sync of ${metadata.name}`),
    stop: () => close(server),
  };
}
