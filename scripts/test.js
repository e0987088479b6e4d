// Runs tap on the given test files, or on all, and ends with one plain line of its counts.
import { readdirSync } from 'node:fs';
import { execa } from 'execa';

const all = readdirSync('test', { recursive: true }).filter((name) => name.endsWith('.test.js'));
const files = process.argv.length > 2 ? process.argv.slice(2) : all.sort().map((name) => `test/${name}`);
const tap = execa('tap', ['--reporter=tap', ...files], {
  preferLocal: true,
  reject: false,
  buffer: false,
  stderr: 'inherit',
});

let summary = '';
for await (const line of tap) {
  console.log(line);
  if (line.startsWith('# { total:')) summary = line;
}
const count = (name) => Number(new RegExp(`${name}: (\\d+)`).exec(summary)?.[1] ?? 0);
console.log(`${count('pass')} passed, ${count('fail')} failed${count('skip') > 0 ? `, ${count('skip')} skipped` : ''}`);
process.exitCode = (await tap).failed || count('pass') === 0 ? 1 : 0;
