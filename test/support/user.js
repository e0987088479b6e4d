import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { KRANG } from '#dist/sandbox/krang-files.js';
import { editSettings } from './cluster.js';

/** Asserts that a command failed with one line on standard error, and printed no result. */
export function checkFailure(t, { exitCode, stdout, stderr }, expectedCode, pattern) {
  t.match(
    { exitCode, lines: stderr.split('\n').length, printed: stdout.length, stderr },
    { exitCode: expectedCode, lines: 1, printed: 0, stderr: pattern },
    `exit ${expectedCode}: ${pattern}`,
  );
}

/** Runs a command on a pseudo-terminal, and types `keys` at its question. The result's `stdout` is the whole screen. */
export function onTerminal(cluster, args, keys) {
  const command = [...KRANG, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
  const terminal = execa('script', ['--quiet', '--return', '--command', `exec ${command}`, '/dev/null'], {
    env: { ...cluster.env, KRANG_CONFIG: cluster.config, SHELL: '/bin/sh' },
    reject: false,
  });
  let screen = '';
  terminal.stdout.on('data', function answer(chunk) {
    screen += chunk;
    if (!screen.includes('[y/N]')) return;
    terminal.stdout.off('data', answer);
    terminal.stdin.write(keys);
  });
  return terminal;
}

export function localFile(cluster, name, content) {
  writeFileSync(join(cluster.dir, name), content);
  return join(cluster.dir, name);
}

/** A copy of the client's settings with changes such as `{ store: '/other' }`. */
export function settingsWith(cluster, name, changes) {
  const file = localFile(cluster, `${name}.yaml`, readFileSync(cluster.config));
  editSettings(file, changes);
  return file;
}

export async function makeFolder(cluster, path, owner, permission = '755') {
  await cluster.rest('PUT', path, 'MKDIRS', { permission });
  await cluster.rest('PUT', path, 'SETOWNER', { owner });
}

export async function namesIn(cluster, path) {
  return (await cluster.rest('GET', path, 'LISTSTATUS')).FileStatuses.FileStatus.map(({ pathSuffix }) => pathSuffix);
}

export async function takeSnapshot(cluster, folder, snapshotname) {
  await cluster.rest('PUT', folder, 'ALLOWSNAPSHOT');
  await cluster.rest('PUT', folder, 'CREATESNAPSHOT', { snapshotname });
}

export function rename(cluster, path, destination) {
  return cluster.rest('PUT', path, 'RENAME', { destination, renameoptions: 'NONE' });
}

/** Runs subtests side by side, which saves most of the time that their jobs spend waiting. */
export async function sideBySide(t, cases) {
  t.jobs = Object.keys(cases).length;
  await Promise.all(Object.entries(cases).map(([name, test]) => t.test(name, test)));
}
