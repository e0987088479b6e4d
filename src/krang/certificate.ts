import type { Command } from 'commander';
import { KrangError } from '../base/errors.js';
import { FORMAT_VERSION } from '../base/stored.js';
import { readCertificate } from '../certificate/chain.js';
import { readJob } from '../client/lookup.js';
import { statusOf } from '../client/status.js';
import { withJob } from './context.js';
import { printJson } from './output.js';

export function certificateCommand(program: Command): void {
  program
    .command('certificate')
    .description("print a closed job's signed certificate")
    .argument('<job>')
    .option('--json', 'print JSON (the default)')
    .addHelpText('after', '\nExample:\n  krang certificate 20250131-235959-0a1b2c3d > certificate.json')
    .action((job: string, _: object, command: Command) =>
      withJob(command, job, async (client, id) => {
        const certificate = await readJob(client, id, readCertificate);
        if (!certificate) {
          const { state } = await statusOf(client, id);
          throw new KrangError(
            'NOT_FOUND',
            `job ${id} is ${state}, and only an erased or incomplete job has a certificate; see krang status`,
          );
        }
        printJson({ version: FORMAT_VERSION, ...certificate });
      }),
    );
}
