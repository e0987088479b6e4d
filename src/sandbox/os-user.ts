import { chmodSync, chownSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { KrangError } from '../base/errors.js';
import type { OsUser, Sandbox } from './description.js';
import { zoneKeysOf } from './hadoop-settings.js';
import { agentProgramOf, mountInstallation } from './installation.js';
import { keystoreOf } from './tls.js';

export async function lookUpUser(name: string): Promise<OsUser> {
  if (!isRoot()) throw new KrangError('USAGE', 'only root can run servers as another user; leave out --user');
  const { stdout, failed } = await execa('getent', ['passwd', '--', name], { reject: false });
  if (failed) throw new KrangError('USAGE', `--user: this machine has no user ${name}; name one such as nobody`);
  const [, , uid, gid] = stdout.split(':');
  return { name, uid: Number(uid), gid: Number(gid) };
}

export function isRoot(): boolean {
  return process.getuid?.() === 0;
}

export function asUser({ uid, gid }: OsUser, command: string[]): string[] {
  return ['setpriv', `--reuid=${uid}`, `--regid=${gid}`, '--init-groups', ...command];
}

/** Gives the user what DataNodes and agents write, and the secrets that they read. */
export async function handOver(sandbox: Sandbox, user: OsUser): Promise<void> {
  const { dir, datanodes, kerberos } = sandbox;
  const paths = [
    ...datanodes.flatMap(({ volumes, agent }) => [...volumes.map(({ dataDir }) => dataDir), agent.stateDir]),
    ...(kerberos ? [kerberos.users.hdfs.keytab, keystoreOf(dir)] : []),
    zoneKeysOf(dir),
  ];
  for (const path of paths) chownSync(path, user.uid, user.gid);
  chmodSync(dir, 0o755);
  for (const shared of [join(dir, 'run'), join(dir, 'tmp')]) {
    chownSync(shared, 0, user.gid);
    chmodSync(shared, 0o1775);
  }
  await mountInstallation(dir);
  for (const path of [dir, ...agentProgramOf(sandbox)]) {
    const [program, ...args] = asUser(user, ['test', '-r', path]);
    const { failed } = await execa(program!, args, { reject: false });
    if (failed) throw new KrangError('DENIED', `${user.name} cannot read ${path}; move it where every user can`);
  }
}
