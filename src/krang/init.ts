import type { Command } from 'commander';
import { openLog } from '../base/log.js';
import { initStore, initZone } from '../client/init.js';
import { resolvePath, splitUri } from '../hdfs/paths.js';
import { withClient } from './context.js';
import { print } from './output.js';

export function initCommand(program: Command): void {
  program
    .command('init')
    .description('create the job store in HDFS (as a superuser; safe to repeat)')
    .option('--owner <user>', 'the HDFS user of the agents (default: the owner of /)')
    .option('--zone <paths...>', 'also prepare these encryption zones')
    .addHelpText('after', '\nExample:\n  sudo -u hdfs krang init --zone /secure')
    .action(({ owner, zone = [] }: { owner?: string; zone?: string[] }, command: Command) =>
      withClient(command, async (client) => {
        const log = openLog(client.settings.log, false);
        const report = (message: string): void => {
          log.info(message);
          print(message);
        };
        const storeOwner = await initStore(client, owner);
        const zones = [];
        for (const typed of zone) {
          const path = resolvePath(splitUri(typed).path, await client.hdfs.home());
          await initZone(client, path);
          zones.push(path);
        }
        report(`the job store ${client.store.root} is ready, owned by ${storeOwner}`);
        for (const path of zones) report(`the encryption zone ${path} is ready`);
      }),
    );
}
