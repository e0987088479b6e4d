import { execa } from 'execa';
import t from 'tap';
import { startRsyslog } from '../support/rsyslog.js';

t.setTimeout(600_000);
const rsyslog = await startRsyslog(t);

/** A process that logs and then has nothing left to do, as a command does. */
function logging(script, { syslog = rsyslog.socket, toConsole = false } = {}) {
  const settings = JSON.stringify({ level: 'info', facility: 'local3', syslog });
  const opening = `const log = (await import('${import.meta.resolve('#dist/base/log.js')}')).openLog(${settings}, ${toConsole});`;
  return execa(process.execPath, ['--input-type=module', '--eval', opening + script]);
}

const linesOf = ({ pid }) => rsyslog.lines().filter((line) => line.includes(` krang[${pid}]: `));
const messagesOf = (child) => linesOf(child).map((line) => line.slice(line.indexOf(': ') + 2));

await t.test('each message is one line with its facility, level and tag', async (t) => {
  const child = logging(
    `log.debug('quiet'); log.info('a\\nb\\u001b[2J\\u202ec 名前 %s'); log.warning('b'); log.error('last');`,
    { toConsole: true },
  );
  const { stderr } = await child;
  await rsyslog.until(`[${child.pid}]: last`);
  const text = 'a\\nb\\u001b[2J\\u202ec 名前 %s';
  t.same(linesOf(child), [
    `local3.info krang[${child.pid}]: ${text}`,
    `local3.warning krang[${child.pid}]: b`,
    `local3.err krang[${child.pid}]: last`,
  ]);
  t.same(stderr.replace(/^\S+ /gm, '').split('\n'), [`info ${text}`, 'warning b', 'error last'], 'the console too');
});

await t.test('a burst arrives whole and in order', async (t) => {
  const child = logging(`for (let n = 0; n < 5000; n++) log.info('line ' + n);`);
  t.equal((await child).stderr, '');
  await rsyslog.until(`[${child.pid}]: line 4999`);
  t.same(
    messagesOf(child),
    Array.from({ length: 5000 }, (_, n) => `line ${n}`),
  );
});

await t.test('a message too long for a datagram is cut, and holds up no other', async (t) => {
  const child = logging(`log.info('名'.repeat(1e6)); log.info('next');`);
  await child;
  await rsyslog.until(`[${child.pid}]: next`);
  t.match(messagesOf(child), [/^名+\.\.\.$/, 'next']);
});

await t.test('lines wait while the daemon restarts, and an overflow is counted', async (t) => {
  const child = logging(`log.info('before');
    process.stdin.once('data', () => { for (let n = 0; n < 10_003; n++) log.info('during ' + n); });`);
  await rsyslog.until(`[${child.pid}]: before`);
  await rsyslog.stop();
  const warned = new Promise((resolve) => child.stderr.once('data', resolve));
  child.stdin.write('go');
  await warned;
  await rsyslog.start();
  await rsyslog.until(`[${child.pid}]: log lines lost while syslog took none: 3`);
  child.stdin.end();
  await child;
  t.same(messagesOf(child).slice(0, -1), ['before', ...Array.from({ length: 10_000 }, (_, n) => `during ${n}`)]);
});

await t.test('a missing socket is named once, and nothing waits for it', async (t) => {
  const syslog = `${rsyslog.socket}-missing`;
  const script = `log.info('a'); log.info('b'); console.log(process.getActiveResourcesInfo().includes('Timeout'));`;
  t.match(await logging(script, { syslog }), {
    stdout: 'false',
    stderr: new RegExp(`^krang: cannot log to ${syslog} \\(ENOENT\\); see log.syslog$`),
  });
});

await t.test('a daemon that hangs does not keep a command from ending', async (t) => {
  rsyslog.signal('SIGSTOP');
  t.teardown(() => rsyslog.signal('SIGCONT'));
  const { stderr } = await logging(`for (let n = 0; n < 5000; n++) log.info('line ' + n);`);
  t.match(stderr, /^krang: cannot log to \S+ \(EAGAIN\); see log.syslog$/);
});
