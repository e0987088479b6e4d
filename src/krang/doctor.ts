import type { Command } from 'commander';
import { KrangError } from '../base/errors.js';
import { counted } from '../base/text.js';
import { type JsonOption, withClient } from './context.js';
import { print, printJson } from './output.js';

export function doctorCommand(program: Command): void {
  program
    .command('doctor')
    .description('check HDFS, ZooKeeper, the job store, every agent and every volume')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExample:\n  krang doctor')
    .action(({ json }: JsonOption, command: Command) =>
      withClient(command, async (client) => {
        const checks = await (await import('../agent/doctor.js')).examine(client);
        if (json) printJson(checks);
        else print(...checks.map(({ subject, isOk, detail }) => `${isOk ? 'ok  ' : 'FAIL'}  ${subject}: ${detail}`));
        const failures = checks.filter(({ isOk }) => !isOk).length;
        if (failures > 0) throw new KrangError('REFUSED', `${counted(failures, 'check')} failed`);
      }),
    );
}
