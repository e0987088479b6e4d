import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { shared } from '#dist/base/pace.js';

t.test('callers share a run, but never one that began before they asked', async (t) => {
  let runs = 0;
  const read = shared(async () => {
    const run = ++runs;
    await sleep(20);
    if (run === 3) throw new Error('third');
    return run;
  }, 1);
  const early = [read(), read()];
  while (runs === 0) await sleep(1);
  t.same(await Promise.all([...early, read(), read()]), [1, 1, 2, 2]);
  await t.rejects(read(), { message: 'third' });
  t.equal(await read(), 4);
});
