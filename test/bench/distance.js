import { once } from 'node:events';
import { createConnection, createServer } from 'node:net';

const HOST = '127.0.0.1';

/** Timers of one length run in the order in which they were set, so the bytes keep theirs. */
function forward(from, to, delayMs) {
  const later = (deed) => (delayMs ? setTimeout(deed, delayMs) : deed());
  from.on('data', (chunk) => later(() => to.write(chunk)));
  from.on('close', () => later(() => to.end()));
  from.on('error', () => {});
}

/** Another address for a server, which is a round trip of `ms` away. Connecting takes one too. */
export async function atDistance(url, ms = 0) {
  const sockets = new Set();
  const server = createServer({ noDelay: true }, (near) => {
    const far = createConnection({ host: HOST, port: new URL(url).port, noDelay: true });
    for (const socket of [near, far]) sockets.add(socket.on('close', () => sockets.delete(socket)));
    forward(far, near, ms / 2);
    forward(near.pause(), far, ms / 2);
    setTimeout(() => near.resume(), ms);
  });
  await once(server.listen(0, HOST), 'listening');
  return {
    url: url.replace(/:\d+/, `:${server.address().port}`),
    [Symbol.dispose]() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
