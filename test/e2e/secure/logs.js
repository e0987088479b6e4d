const HOSTILE = 'a\nerror forged\r\u001b[2J\u009b\u202egnp.\u2028z';
const ESCAPED = 'a\\nerror forged\\u000d\\u001b[2J\\u009b\\u202egnp.\\u2028z';
const ALICE = { user: 'alice' };

export async function testLogs(t, cluster, rsyslog) {
  const agentLogs = () => cluster.datanodes.map(({ agent }) => cluster.logOf(agent.name));
  let id;

  await t.test('a hostile name and reason stay text', async (t) => {
    const file = await cluster.plant(`/user/alice/${HOSTILE}`, 4096, ALICE);
    t.match((await cluster.krang(['shred', '--dry-run', file.path], ALICE)).stdout, ESCAPED);
    t.match((await cluster.krang(['shred', '--yes', `${file.path}-missing`], ALICE)).stderr, ESCAPED);
    const status = await cluster.shred([file.path, '--reason', HOSTILE], ALICE);
    await cluster.checkErased(t, status, file);
    id = status.id;
    t.equal(status.reason, HOSTILE, 'JSON gives the exact text back');
    t.same((await cluster.json(['certificate', id], ALICE)).paths, [file.path]);
    for (const args of [['status', id], ['certificate', id], ['jobs']])
      t.match(await cluster.krang(args, ALICE), { exitCode: 0 }, args[0]);
    t.match(agentLogs().join(''), `reason: ${ESCAPED}`);
    for (const [name, texts] of Object.entries({ agents: agentLogs(), commands: cluster.printed })) {
      t.notMatch(texts.join('\n').replaceAll('\n', ''), /[\p{Cc}\u202e\u2028]/u, `${name} print no control character`);
      t.notMatch(texts.join('\n'), /^error forged/m, 'and no forged line');
    }
  });

  await t.test('every action is in syslog', async (t) => {
    await rsyslog.until(`job ${id}: closed as erased`);
    const lines = rsyslog.lines();
    t.same(
      lines.filter((line) => !/^daemon\.\w+ krang\[\d+\]: \S/.test(line)),
      [],
      'each line has the tag',
    );
    const steps = [
      `staged by alice: /user/alice/${ESCAPED}`,
      'claimed for alice',
      'mapped 1 file',
      'deleted from HDFS',
    ];
    for (const step of steps) t.equal(lines.filter((line) => line.includes(`job ${id}: ${step}`)).length, 1, step);
    t.match(lines.join('\n'), 'cancelled by alice');
    for (const { agent } of cluster.datanodes) {
      const tag = `krang[${cluster.pidOf(agent.name)}]: `;
      const sent = lines.filter((line) => line.includes(tag)).map((line) => line.split(tag)[1]);
      const shown = cluster.logOf(agent.name).replace(/^\S+ \w+ /gm, '');
      t.match(sent.join('\n'), 'overwrote and verified');
      t.ok(shown.includes(sent.join('\n')), `${agent.name}: the same as on its console`);
    }
  });

  await t.test('no token, cookie or ticket was ever printed', async (t) => {
    const { Token } = await cluster.rest('GET', '/', 'GETDELEGATIONTOKEN', ALICE);
    const secret = /[\w-]{100,}|hadoop\.auth=|&t=kerberos|Negotiate \w/;
    t.match(Token.urlString, secret, 'a token would be noticed');
    for (const texts of [agentLogs(), rsyslog.lines(), cluster.printed]) t.notMatch(texts.join('\n'), secret);
  });
}
