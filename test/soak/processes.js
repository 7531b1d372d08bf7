// What processes hold, by Linux's means.
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { sum } from './storage.js';

const TICKS_A_SECOND = 100;

/** A process or a file may go at any moment. */
function unlessGone(read, otherwise) {
  try {
    return read();
  } catch (error) {
    if (['ENOENT', 'ESRCH', 'EACCES'].includes(error.code)) return otherwise;
    throw error;
  }
}

const proc = (pid, file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');

function statOf(pid) {
  const fields = proc(pid, 'stat').split(') ').at(-1).split(' ');
  const cpuSeconds = sum(fields.slice(11, 15).map(Number)) / TICKS_A_SECOND;
  return { pid: Number(pid), parent: Number(fields[1]), group: Number(fields[2]), cpuSeconds };
}

const allProcesses = () =>
  readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => unlessGone(() => statOf(pid), []));

function familyOf(root) {
  const all = allProcesses();
  const family = all.filter(({ pid, group }) => pid === root || group === root);
  for (const { pid } of family) family.push(...all.filter((it) => it.parent === pid && !family.includes(it)));
  return family;
}

/** Of this process and all that it has started: Driftless, the clusters, Git and the browser. */
export const cpuSecondsOfAll = () => sum(familyOf(process.pid).map(({ cpuSeconds }) => cpuSeconds));

export function measureFolder(folder) {
  const names = unlessGone(() => readdirSync(folder, { recursive: true }), []);
  const bytes = sum(names.map((name) => unlessGone(() => lstatSync(join(folder, name)).size, 0)));
  return { entries: names.length, bytes };
}

/** `host`, the name of an execution environment's function, or a program's name. */
function roleOf(pid) {
  const command = proc(pid, 'cmdline');
  if (command.includes('aws-lambda-ric')) return { role: basename(readlinkSync(`/proc/${pid}/cwd`)), isFunction: true };
  const name = basename(command.split(/[\0 ]/)[0]);
  return { role: name === 'node' ? 'host' : name, isFunction: false };
}

/** The processes of a group and their children. An execution environment has a temporary folder that only it sees. */
export const measureProcesses = (group, dataDir) =>
  familyOf(group).flatMap(({ pid, cpuSeconds }) =>
    unlessGone(() => {
      const open = readdirSync(`/proc/${pid}/fd`).flatMap((fd) =>
        unlessGone(() => readlinkSync(`/proc/${pid}/fd/${fd}`), []),
      );
      const { role, isFunction } = roleOf(pid);
      // Pages of files are left out: the kernel drops them when others need memory, which would hide a leak.
      const kb = sum(
        [...proc(pid, 'status').matchAll(/^(?:RssAnon|VmSwap):\s*(\d+)/gm)].map((match) => Number(match[1])),
      );
      return {
        ...{ pid, role, isFunction, cpuSeconds },
        memoryMb: Math.round(kb / 102.4) / 10,
        descriptors: open.length,
        sockets: open.filter((target) => target.startsWith('socket:')).length,
        tmp: isFunction ? measureFolder(`/proc/${pid}/root${dataDir}/lambda/tmp`) : undefined,
      };
    }, []),
  );
