import { createHmac } from 'node:crypto';

/** Longer than a killed invocation's last write can be on its way. */
const RETRY_MS = 5000;

/** As in Argo CD, a missing app is mostly reported as forbidden. */
export const isMissing = ({ status }) => status === 403 || status === 404;

/** A request as a function URL hands it over. */
export async function request({ lambda, referee, rig }, method, url, body, headers) {
  const [rawPath, rawQueryString = ''] = url.split('?');
  const host = '127.0.0.1';
  const { result } = await lambda.invoke(rawPath === '/api/webhook' ? 'webhook' : 'api', {
    version: '2.0',
    rawPath,
    rawQueryString,
    headers: { host, 'content-type': 'application/json', authorization: `Bearer ${rig.token}`, ...headers },
    requestContext: { domainName: host, http: { method, path: rawPath, sourceIp: host } },
    body: JSON.stringify(body),
  });
  const { statusCode: status = 502, body: text = '' } = result ?? {};
  referee.shown(`the reply to ${method} ${url}`, text);
  return { status, ok: status < 300, text, body: status < 300 ? JSON.parse(text) : undefined };
}

/**
 * What the people of every story can do. A story's own extend it with:
 * - `settle()` or `begin()`, which make the first apps, before the faults or as they start;
 * - `actions()`, a list of functions, each of which is called at some moment during the faults;
 * - `complaints()`, what is still wrong afterwards, as a list of `[invariant, message]`.
 */
export class People {
  constructor(world) {
    this.world = world;
  }

  async settle() {}

  async begin() {}

  async send(method, url, ...rest) {
    this.world.note(`USER ${method} ${url}`);
    const reply = await request(this.world, method, url, ...rest);
    this.world.note(`USER ${method} ${url} gave ${reply.status} ${reply.ok ? '' : reply.text}`);
    return reply;
  }

  async insist(send, isDone = ({ ok }) => ok) {
    for (let tries = 0; tries < 300; tries++) {
      const reply = await send();
      if (isDone(reply)) return reply;
      await this.world.timeline.sleep(RETRY_MS);
    }
    this.world.referee.broken('converges', 'a deletion or creation never came to an end');
  }

  /** Sends the webhook for a push to `main`, unless it is lost. */
  async announce(repo, before, after) {
    const { rig, weather } = this.world;
    weather.heat('render');
    if (weather.strikes('drop webhook', after)) return;
    const event = { ...repo.pushEvent(), before, after };
    const signature = createHmac('sha256', rig.webhookSecret).update(JSON.stringify(event)).digest('hex');
    await this.send('POST', '/api/webhook', event, {
      'x-github-event': 'push',
      'x-hub-signature-256': `sha256=${signature}`,
    });
  }

  /** Does something that takes real time, such as running Git or writing to a cluster, while the clock stands still. */
  inRealTime(work) {
    return new Promise((resolve, reject) =>
      this.world.timeline.after(0, () => Promise.try(work).then(resolve, reject)),
    );
  }
}
