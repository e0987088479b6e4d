import type { Command } from 'commander';
import { openLog } from '../base/log.js';
import { counted, formatBytes } from '../base/text.js';
import { saveTrustedKey } from '../certificate/keys.js';
import { describeNodes, type NodeView, retire } from '../client/nodes.js';
import { Register } from '../coord/register.js';
import { type JsonOption, withClient } from './context.js';
import { print, printJson, tableLines } from './output.js';

export function nodesCommand(program: Command): void {
  const nodes = program.command('nodes').description('show, retire and trust DataNodes and their volumes');

  nodes
    .command('list', { isDefault: true })
    .description('show every node and volume: agent, guard, and need for a scrub')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  krang nodes')
    .action(({ json }: JsonOption, command: Command) =>
      withClient(command, async (client) => {
        const views = await describeNodes(client);
        if (json) printJson(views);
        else print(...tableLines(['NODE / VOLUME', 'ID', 'STATE', 'GUARD', 'BACKLOG', 'NOTE'], views.flatMap(rowsOf)));
      }),
    );

  nodes
    .command('retire')
    .description('stop waiting for a node or volume; jobs that needed it end incomplete')
    .argument('<id>', "a node's name, address or uuid, or a volume's storage id")
    .requiredOption('--reason <text>', 'recorded in the certificates of those jobs')
    .addHelpText(
      'after',
      '\nExample:\n  krang nodes retire dn7.example.com:9866 --reason "disks destroyed, ticket 4711"',
    )
    .action((id: string, { reason }: { reason: string }, command: Command) =>
      withClient(command, async (client) => {
        const message = `${await retire(client, id, reason)} was retired by ${await client.user()}: ${reason}`;
        openLog(client.settings.log, false).warning(message);
        print(message);
      }),
    );

  nodes
    .command('keys')
    .description("save the nodes' public keys, for krang verify")
    .requiredOption('--out <folder>', 'a local folder; keys already there are kept')
    .addHelpText('after', '\nExample:\n  krang nodes keys --out /etc/krang/keys')
    .action(({ out }: { out: string }, command: Command) =>
      withClient(command, async ({ store }) => {
        await store.owner();
        for (const { name, registration } of (await new Register(store).roster()).members) {
          if (registration) print(`${name}  ${saveTrustedKey(out, registration.uuid, registration.publicKey)}`);
        }
      }),
    );
}

function rowsOf({ name, id, state, agent, seenAt, retired, volumes }: NodeView): string[][] {
  const agentNote = {
    running: 'agent running',
    stopped: `agent stopped, last seen ${seenAt}`,
    unknown: `agent last seen ${seenAt}`,
    none: 'no agent',
  }[agent];
  const volumeRows = volumes.map((volume) => {
    const notes = [
      volume.retired && `retired: ${volume.retired}`,
      volume.medium?.unfit && `cannot be erased: ${volume.medium.unfit}`,
      volume.needsScrub &&
        `needs a scrub: ${volume.gaps?.length ? `${counted(volume.gaps.length, 'kind')} of gap, latest ${volume.gaps.at(-1)!.at}` : 'not guarded'}`,
    ];
    const backlog = volume.backlogBytes === undefined ? '' : formatBytes(volume.backlogBytes);
    return [
      `  ${volume.dir}`,
      volume.storageId,
      volume.isPresent ? 'present' : 'missing',
      volume.guard ?? '',
      backlog,
      notes.filter(Boolean).join('; '),
    ];
  });
  return [[name, id, state, '', '', retired ? `retired: ${retired}` : agentNote], ...volumeRows];
}
