import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { until } from './cluster.js';

/** Starts a private rsyslogd that ends with the test. It listens on its own socket and nowhere else. */
export async function startRsyslog(t) {
  const dir = mkdtempSync(join(tmpdir(), 'krang-syslog-'));
  chmodSync(dir, 0o755);
  const [socket, config, output] = ['socket', 'rsyslog.conf', 'messages'].map((name) => join(dir, name));
  writeFileSync(output, '');
  writeFileSync(
    config,
    `module(load="imuxsock" SysSock.Use="off")
     input(type="imuxsock" Socket="${socket}")
     template(name="fields" type="string" string="%syslogfacility-text%.%syslogseverity-text% %syslogtag%%msg%\\n")
     action(type="omfile" file="${output}" template="fields")`,
  );
  let daemon;
  const rsyslog = {
    socket,
    async start() {
      daemon = execa('/usr/sbin/rsyslogd', ['-n', '-f', config, '-i', join(dir, 'pid')], { reject: false });
      await until(() => existsSync(socket), 'rsyslogd to listen');
    },
    async stop() {
      daemon.kill();
      await daemon;
      rmSync(socket, { force: true });
    },
    signal: (name) => process.kill(daemon.pid, name),
    /** Each as `facility.level tag message`, without the daemon's own. */
    lines: () =>
      readFileSync(output, 'utf8')
        .split('\n')
        .filter((line) => line !== '' && !line.startsWith('syslog.')),
    until: (text) => until(() => rsyslog.lines().find((line) => line.includes(text)), `${text} in syslog`),
  };
  t.teardown(async () => {
    await rsyslog.stop();
    rmSync(dir, { recursive: true });
  });
  await rsyslog.start();
  return rsyslog;
}
