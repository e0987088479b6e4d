import fc from 'fast-check';
import t from 'tap';
import { ancestorsOf, isWithin, resolvePath, splitUri, webHdfsPath } from '#dist/hdfs/paths.js';

t.test('what a user types', async (t) => {
  for (const [typed, path, authority] of [
    ['/a/b/', '/a/b'],
    ['a//./b/../c', '/user/me/a/c'],
    ['.', '/user/me'],
    ['/a/../..', '/'],
    [' a ', '/user/me/ a '],
    ['hdfs:///a%20b?c#d', '/a%20b?c#d'],
    ['hdfs:/a', '/a'],
    ['HDFS://nn:8020/a\nb', '/a\nb', 'nn:8020'],
    ['hdfs://ns1', '/', 'ns1'],
  ]) {
    const uri = splitUri(typed);
    t.strictSame([resolvePath(uri.path, '/user/me'), uri.authority], [path, authority], JSON.stringify(typed));
  }
  for (const typed of ['', 'a:b', '/a:b', 'file:///a', 's3a://bucket/a', 'C:\\a'])
    t.throws(() => resolvePath(splitUri(typed).path, '/'), { code: 'USAGE' }, JSON.stringify(typed));
});

t.test('folders and what is in them', async (t) => {
  t.same(
    ['/a', '/a/b', '/ab', '/'].map((path) => isWithin(path, '/a')),
    [true, true, false, false],
  );
  t.ok(isWithin('/a', '/'));
  t.same(ancestorsOf('/a/b/c'), ['/a/b', '/a', '/']);
});

t.test('a request names exactly one path', async (t) => {
  const name = fc.string({ unit: 'binary', minLength: 1 }).filter((text) => !/\/|^\.\.?$/.test(text));
  const isFaithful = (names) => {
    const encoded = webHdfsPath(`/${names.join('/')}`);
    return !/[^\w/%!'()*.~-]/.test(encoded) && decodeURIComponent(encoded) === `/webhdfs/v1/${names.join('/')}`;
  };
  t.doesNotThrow(() => fc.assert(fc.property(fc.array(name, { minLength: 1 }), isFaithful), { seed: 1 }));
  for (const path of ['a', '/a/..', '/a/.', '/a//b', '/a/']) t.throws(() => webHdfsPath(path), { code: 'USAGE' }, path);
});
