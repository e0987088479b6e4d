import t from 'tap';
import { remoteError } from '#dist/hdfs/remote-error.js';

const thrown = (exception, message, status = 403) =>
  remoteError(status, JSON.stringify({ RemoteException: { exception, message } }));

t.test('the exception decides the code, not the status', async (t) => {
  const codes = {
    FileNotFoundException: 'NOT_FOUND',
    FileAlreadyExistsException: 'EXISTS',
    AccessControlException: 'DENIED',
    AuthorizationException: 'DENIED',
    InvalidToken: 'AUTHENTICATION',
    StandbyException: 'HDFS_UNAVAILABLE',
    ObserverRetryOnActiveException: 'HDFS_UNAVAILABLE',
    RetriableException: 'HDFS_UNAVAILABLE',
    SafeModeException: 'HDFS_UNAVAILABLE',
    PathIsNotEmptyDirectoryException: 'HDFS_FAILED',
  };
  for (const [exception, code] of Object.entries(codes)) t.equal(thrown(exception, 'why').code, code, exception);
});

t.test('an exception inside the message counts, but only at its start', async (t) => {
  const prefix = 'Failed to obtain user group information: org.apache.hadoop';
  t.equal(thrown('SecurityException', `${prefix}.ipc.StandbyException: no`).code, 'HDFS_UNAVAILABLE');
  t.equal(thrown('SecurityException', `${prefix}.security.token.SecretManager$InvalidToken: x`).code, 'AUTHENTICATION');
  t.equal(thrown('IOException', 'org.apache.hadoop.fs.FileAlreadyExistsException: /a').code, 'EXISTS');
  const name = '/a\norg.apache.hadoop.ipc.StandbyException: ';
  t.equal(thrown('AccessControlException', `Permission denied: ${name}`).code, 'DENIED', 'a file name decides nothing');
});

t.test('the message has no stack trace, and is never empty', async (t) => {
  t.equal(thrown('IOException', 'disk full\n\tat org.apache.A.b(A.java:1)\n\tat more').message, 'disk full');
  t.equal(thrown('NullPointerException', null, 500).message, 'NullPointerException');
});

t.test('a reply that is no exception is judged by its status, and not quoted', async (t) => {
  const codes = { 401: 'AUTHENTICATION', 403: 'AUTHENTICATION', 404: 'HDFS_FAILED', 503: 'HDFS_UNAVAILABLE' };
  for (const [status, code] of Object.entries(codes)) {
    for (const body of ['<html>quoted</html>', '', 'null', '{}']) {
      const error = remoteError(Number(status), body);
      t.match(error, { code, message: `HTTP ${status}` });
      t.notMatch(error.message, 'quoted');
    }
  }
});

t.test('tokens, cookies and tickets are hidden', async (t) => {
  const secret = 'HAAFYWxpY2UFYWxpY2UA-_igGM3';
  const forms = [
    `?delegation=${secret}`,
    `&token=${secret}`,
    ` hadoop.auth="u=a&s=${secret}"`,
    ` Negotiate ${secret}=`,
  ];
  for (const form of forms)
    t.match(thrown('IOException', `failed${form} here`).message, /^failed.[\w.]+.\(hidden\) here$/);
  t.equal(thrown('IOException', '/hive/token=7 is open').message, '/hive/token=7 is open', 'a partition is no secret');
});
