#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { exitStatusOf, messageOf } from '../base/errors.js';
import { VERSION } from '../base/version.js';
import { inform } from './output.js';
import { sandboxCommand } from './sandbox.js';

const program = new Command('krang')
  .description('Secure delete for HDFS')
  .version(VERSION)
  .option('--config <file>', 'settings file (default: $KRANG_CONFIG, else /etc/krang/krang.yaml)')
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

sandboxCommand(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    inform(`krang: ${messageOf(error)}`);
    process.exitCode = exitStatusOf(error);
  }
}
