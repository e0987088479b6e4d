import { KiB, until } from '../../support/cluster.js';
import { checkFailure, makeFolder, namesIn, sideBySide } from '../../support/user.js';

export async function cancelling(t, cluster) {
  await makeFolder(cluster, '/undo', 'alice');
  const alice = { user: 'alice' };
  const stageHeld = async (path) => {
    const file = await cluster.plant(path, 64 * KiB, alice);
    const { id } = await cluster.stage([path, '--delay', '1h'], alice);
    await cluster.waitingFor(id, /undo window/, alice);
    return { ...file, id };
  };

  await t.test('before any agent has seen the job', async (t) => {
    await cluster.stop('agent-1');
    await cluster.bystander('/undo/unseen', KiB, alice);
    const { id, ...status } = await cluster.stage(['/undo/unseen', '--wait', '--timeout', '1'], alice);
    t.match(status, { state: 'staged', waitingFor: ['an agent'] });
    t.match(await cluster.json(['status', id, '--wait', '--timeout', '0'], alice), { exitCode: 3 });
    t.match(await cluster.json(['cancel', id], alice), { exitCode: 0, state: 'cancelled' });
    t.ok(await cluster.exists('/undo/unseen'));
    await cluster.start('agent-1');
    await until(async () => (await cluster.json(['status', id], alice)).problems.includes('alice cancelled it'));
  });

  await t.test('once the agents have it', (t) =>
    sideBySide(t, {
      async 'inside the undo window, and then again for good'(t) {
        const file = await stageHeld('/undo/held');
        const waited = await cluster.json(['status', file.id, '--wait', '--timeout', '1'], alice);
        t.match(waited, { exitCode: 3, state: 'pinned', stderr: /goes on, and is waiting for the undo window/ });
        checkFailure(t, await cluster.krang(['cancel', file.id], { user: 'bob' }), 1, /belongs to another user/);
        for (const time of ['first', 'second'])
          t.match(await cluster.json(['cancel', file.id], alice), { exitCode: 0, state: 'cancelled' }, time);
        t.same(await cluster.read(file.path), file.content);
        t.match(await cluster.finish(file.id, alice), { exitCode: 1, state: 'cancelled' });

        const status = await cluster.shred(file.path, alice);
        await cluster.checkErased(t, status, file);
        checkFailure(t, await cluster.krang(['cancel', status.id], alice), 1, /too late/);
      },

      async 'another file has taken the path'(t) {
        const file = await stageHeld('/undo/taken');
        await cluster.bystander(file.path, KiB, alice);
        checkFailure(t, await cluster.krang(['cancel', file.id], alice), 1, /already exists.*--to FOLDER/);
        t.match((await cluster.json(['status', file.id], alice)).waitingFor, ['alice to run krang cancel']);
        const { stdout } = await cluster.krang(['cancel', file.id, '--to', '/undo/rescued/'], alice);
        t.match(stdout, 'the files are below /undo/rescued');
        t.same(await cluster.read('/undo/rescued/undo/taken'), file.content);
      },

      async 'an administrator cancels, and the owner fetches'(t) {
        const file = await stageHeld('/undo/stopped');
        t.match(await cluster.json(['cancel', file.id], { user: 'admin' }), { waitingFor: ['alice to run'] });
        t.notOk(await cluster.exists(file.path));
        await cluster.json(['cancel', file.id], alice);
        t.same(await cluster.read(file.path), file.content);
      },

      async 'a second job has erased the folder'(t) {
        const file = await stageHeld('/undo/outer/inner');
        const sibling = await cluster.plant('/undo/outer/sibling', KiB, alice);
        await cluster.checkErased(t, await cluster.shred(['-r', '/undo/outer'], alice), sibling);
        checkFailure(t, await cluster.krang(['cancel', file.id], alice), 1, /\/undo\/outer.*--to FOLDER/);
        await makeFolder(cluster, '/undo/outer', 'alice');
        await cluster.json(['cancel', file.id], alice);
        t.same(await cluster.read(file.path), file.content);
      },

      async 'two clients ask for one file at once'(t) {
        const file = await cluster.plant('/undo/contested', KiB, alice);
        const results = await Promise.all([1, 2].map(() => cluster.krang(['shred', '--yes', '--json', file.path])));
        const [winner, loser] = results.sort((one, other) => one.exitCode - other.exitCode);
        checkFailure(t, loser, 1, /contested/);
        await cluster.checkErased(t, await cluster.finish(JSON.parse(winner.stdout).id), file);
      },
    }),
  );

  await until(async () => (await namesIn(cluster, '/.shred/staging')).length === 0, 'an empty staging folder');
  t.same(await namesIn(cluster, '/.shred/vault'), [], 'the vault is empty');
}
