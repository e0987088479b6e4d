import type { Command } from 'commander';
import { interruptibly } from './context.js';
import { inform, print } from './output.js';

export function demoCommand(program: Command): void {
  program
    .command('demo')
    .description('erase a file on a throwaway cluster, and compare with hdfs dfs -rm on the raw disks')
    .addHelpText('after', '\nExample:\n  sudo krang demo')
    .action(async () => {
      const { runDemo } = await import('../sandbox/demo.js');
      await interruptibly((signal) => runDemo({ signal, say: print, onProgress: inform }));
    });
}
