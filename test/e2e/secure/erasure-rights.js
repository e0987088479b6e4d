import { newJobId } from '#dist/coord/job-id.js';
import { STAGING } from '../../support/secure-cluster.js';

const [ALICE, BOB] = [{ user: 'alice' }, { user: 'bob' }];

export async function testErasureRights(t, cluster) {
  let serial = 0;
  /** A folder with one file, in a place from which the whole team can rename it. */
  const tree = async (user, mode) => {
    const folder = `/team/${++serial}`;
    await cluster.makeFolder(folder, mode, user);
    return { folder, ...(await cluster.plant(`${folder}/file`, 4096, { user })) };
  };
  const checkRefused = async (t, id, why, content, below = '') => {
    t.match(await cluster.finish(id), { state: 'refused', problems: [why] });
    const returned = (await cluster.list(STAGING)).find((name) => name.startsWith(`${id}.returned`));
    t.same(await cluster.read(`${STAGING}/${returned}/data/0${below}`), content, 'the file is handed back whole');
  };
  const acl = { aclspec: 'user:bob:--x', ...ALICE };

  const cases = [
    { name: "another owner's folder", mode: '755', why: /alice may not delete a folder of bob/ },
    { name: 'a sticky bit', mode: '1777', why: /sticky bit/ },
    { name: 'a false hint', mode: '755', request: { hasForeignFolders: false }, why: /may not delete a folder of bob/ },
    { name: 'a claim to be a superuser', mode: '755', request: { isSuperuser: true }, why: /damaged/ },
    { name: 'a request in the name of another', mode: '755', request: { owner: 'hdfs' }, why: /not that of alice/ },
    {
      name: 'an unregistered zone',
      request: { items: [{ path: '/x', fileId: '1', zone: '16385-16385-16385' }] },
      why: /has not prepared/,
    },
    {
      name: 'a job folder with the wrong mode',
      spoil: (folder) => cluster.rest('PUT', folder, 'SETPERMISSION', { permission: '770', ...ALICE }),
      why: /mode 700/,
    },
    {
      name: 'a job folder with an ACL',
      async spoil(folder) {
        await cluster.rest('PUT', folder, 'MODIFYACLENTRIES', acl);
        await cluster.rest('PUT', folder, 'SETPERMISSION', { permission: '700', ...ALICE });
      },
      why: /no ACL/,
    },
    {
      name: "another's file as the request",
      async spoil(folder) {
        await cluster.put('/team/diary', 'dear diary', { permission: '600', ...BOB });
        await cluster.rest('DELETE', `${folder}/request.json`, 'DELETE', ALICE);
        await cluster.move('/team/diary', `${folder}/request.json`, 'alice');
      },
      why: /^its folder holds no request.json that only alice can write$/,
    },
    {
      name: 'a folder beside the data',
      spoil: async (folder) => cluster.move((await tree('bob', '755')).folder, `${folder}/more`, 'alice'),
      why: /and nothing else/,
    },
  ];
  // The agents work on one while the next is built.
  for (const one of cases) {
    const { folder, content } = await tree('bob', one.mode ?? '775');
    const draft = await cluster.draft('alice', folder, one);
    await one.spoil?.(draft.folder);
    await draft.submit();
    Object.assign(one, { id: draft.id, content });
  }
  for (const { name, id, why, content } of cases)
    await t.test(`refused: ${name}`, (t) => checkRefused(t, id, why, content, '/file'));

  await t.test('the client refuses such a tree before it moves anything', async (t) => {
    const { folder, path } = await tree('bob', '755');
    t.match(await cluster.krang(['shred', '-ry', folder], ALICE), { exitCode: 1, stderr: /alice may not delete/ });
    t.ok(await cluster.exists(path));
  });

  await t.test('a tree that a group lets the user delete is erased', async (t) => {
    const file = await tree('bob', '770');
    await cluster.checkErased(t, await cluster.shred(['-r', file.folder], ALICE), file);
  });

  await t.test('without the right to impersonate, it is refused and goes back', async (t) => {
    const { folder, path, content } = await tree('alice', '770');
    t.match(await cluster.shred(['-r', folder], BOB), {
      exitCode: 1,
      state: 'refused',
      problems: [/bob's rights.*hadoop\.proxyuser/],
    });
    t.same(await cluster.read(path), content);
  });

  await t.test("an administrator's cancel does not write where a user's request says", async (t) => {
    const { path, content } = await cluster.plant('/user/alice/bait', 4096, ALICE);
    const request = { delayMs: 3600_000, items: [{ path: '/../.shred/retired/bait', fileId: '1' }] };
    const { id, submit } = await cluster.draft('alice', path, { request });
    await submit();
    await cluster.waitingFor(id, /undo window/);
    t.match(await cluster.json(['cancel', id]), { state: 'cancelled', waitingFor: [/^alice to run/] });
    t.match(await cluster.json(['cancel', id, '--to', '/rescued']), { exitCode: 0 });
    t.same(await cluster.read('/rescued/.shred/retired/bait'), content);
    t.same(await cluster.list('/.shred/retired'), []);
  });

  await t.test("nor when the request lies in an open folder of the administrator's own", async (t) => {
    const [id, folder] = [newJobId(), '/team/drop-box'];
    await cluster.makeFolder(folder, '777', 'admin');
    await cluster.put(`${folder}/data/0`, 'bait', ALICE);
    await cluster.put(`${folder}/request.json`, cluster.requestText(id, 'admin', '/.shred/retired/bait'), ALICE);
    await cluster.move(folder, `${STAGING}/${id}`, 'alice');
    t.match(await cluster.finish(id), { state: 'refused', owner: 'admin' });
    t.match(await cluster.krang(['cancel', id]), { exitCode: 1, stderr: /someone other than admin.*--to FOLDER$/ });
    t.same(await cluster.list('/.shred/retired'), []);
  });

  await t.test('a store that a user could replace is not trusted', async (t) => {
    await cluster.rest('PUT', '/', 'SETPERMISSION', { permission: '777' });
    t.teardown(() => cluster.rest('PUT', '/', 'SETPERMISSION', { permission: '755' }));
    t.match(await cluster.krang(['doctor']), { exitCode: 1, stdout: /others could replace \/.shred/ });
  });
}
