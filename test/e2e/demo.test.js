import t from 'tap';
import { IS_ROOT, runKrang } from '../support/cluster.js';

t.setTimeout(1200_000);

const { exitCode, stdout, stderr } = await runKrang(['demo']);
t.equal(exitCode, 0, 'the demo runs', { stderr });
if (IS_ROOT)
  t.match(
    stdout,
    /-skipTrash +24 MiB +2\d(\.\d)? MiB\n +krang shred +24 MiB +0 B\n/,
    'rm leaves the data, and shred does not',
  );
else t.match(stdout, /cannot look at raw disks[^]*1 replica, 8\.1 MiB/, 'it shows the receipts');
t.match(
  stdout.split('\n').at(-1),
  /certificate.json: valid; job \S+ is erased/,
  'it ends by verifying its certificate',
);
