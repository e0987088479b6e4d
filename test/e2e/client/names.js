import pMap from 'p-map';
import { KiB, marked } from '../../support/cluster.js';
import { localFile, makeFolder, namesIn, rename, sideBySide } from '../../support/user.js';

/** Each name, then what a mistake in quoting, encoding or globbing would turn it into. */
const LOOK_ALIKES = [
  ['a b', 'a%20b', 'a'],
  ['c+d', 'c d', 'c%2Bd'],
  ['e%20f', 'e f', 'e%2520f'],
  ['100%', '100%25', '100'],
  ['g%3Ah', 'g%253Ah'],
  ['i%2Fj', 'i/j'],
  ['k;l', 'k'],
  ['m#n', 'm'],
  ['o?op=DELETE', 'o'],
  ['p&q', 'p', 'p&amp;q'],
  ['<r>', '&lt;r&gt;'],
  ['"s"', 's', '&quot;s&quot;'],
  ["t'u", 'tu', 't&apos;u'],
  ['v\\w', 'vw', 'v/w'],
  ['x\ny', 'x', 'x\\ny'],
  ['z\r', 'z'],
  ['tab\tbed', 'tab bed'],
  [' padded ', 'padded', ' padded', 'padded '],
  ['year=2015', 'year%3D2015'],
  ['cafe\u0301', 'caf\u00e9', 'caf?'],
  ['данные-数据-🗑', '??????-??-?'],
  ['star*', 'starry'],
  ['[12]', '1', '2'],
  ['{3,4}', '3', '4'],
  ['${user.name}', 'hdfs'],
  ['Upper', 'upper'],
  ['-r', 'r'],
  ['...', '....'],
];

export async function names(t, cluster) {
  const { tag, content } = marked(4 * KiB);
  const odd = LOOK_ALIKES.map(([name]) => name);
  // A rename carries the name in another part of the request than a write, so the two check each other.
  const putAll = async (folder, names) => {
    await makeFolder(cluster, folder, 'hdfs');
    const put = async (name, index) => {
      await cluster.put(`${folder}/plain-${index}`, content);
      await rename(cluster, `${folder}/plain-${index}`, `${folder}/${name}`);
    };
    await pMap(names, put, { concurrency: 4 });
    return names.map((name) => `${folder}/${name}`);
  };
  const states = [];

  await sideBySide(t, {
    async 'each odd name goes, comes back, and goes for good, beside its look-alikes'(t) {
      const others = LOOK_ALIKES.flatMap(([, ...others]) => others);
      await pMap(others, (name) => cluster.bystander(`/names/flat/${name}`, KiB), { concurrency: 4 });
      const without = await namesIn(cluster, '/names/flat');
      const paths = await putAll('/names/flat', odd);
      const all = await namesIn(cluster, '/names/flat');
      t.same(all.toSorted(), [...without, ...odd].sort(), 'HDFS has the names as they were typed');

      const { id } = await cluster.stage([...paths, '--delay', '1h']);
      t.same(await namesIn(cluster, '/names/flat'), without);
      t.match(await cluster.json(['cancel', id]), { state: 'cancelled' });
      t.same(await namesIn(cluster, '/names/flat'), all);

      const list = localFile(cluster, 'odd.list', paths.map((path) => `${path}\0`).join(''));
      states.push(await cluster.shred(['--from-file', list, '--null']));
      t.same(await namesIn(cluster, '/names/flat'), without);
    },

    async 'a tree of odd folders and files'(t) {
      await putAll('/names/tree/a;b &+%?#', odd);
      for (const name of odd) await cluster.put(`/names/tree/${name}/file`, content);
      const status = await cluster.shred(['-r', '/names/tree']);
      t.match(status, { files: 2 * odd.length, bytes: 2 * odd.length * content.length });
      states.push(status);
    },

    async "names that imitate fsck's report"(t) {
      await cluster.bystander('/names/victim', KiB);
      const located = await cluster.rest('GET', '/names/victim', 'GET_BLOCK_LOCATIONS');
      const { blockId } = located.LocatedBlocks.locatedBlocks[0].block;
      const forgeries = [
        `x\nBlock blk_${blockId} does not exist\n`,
        'x 9 bytes, replicated, 7 block(s)',
        `x\n0. blk_${blockId}_1001 len=1024 Live_repl=1\n`,
        "x\nThe filesystem under path 'x' is HEALTHY\n",
        'x\u2028y',
        'x <dir>',
      ];
      await putAll('/names/forged', forgeries);
      const status = await cluster.shred(['-r', '/names/forged']);
      t.match(status, { files: forgeries.length, nodes: [{ pins: 2 * forgeries.length }] });
      states.push(status);
    },

    async 'URIs, relative paths and a trailing slash'(t) {
      await makeFolder(cluster, '/user/carol', 'carol');
      const files = ['uri', 'bare%20uri', 'relative', 'dotted', 'folder/file', 'doubled'];
      for (const name of files) await cluster.put(`/user/carol/${name}`, content, { user: 'carol' });
      await cluster.bystander('/user/carol/bare uri', KiB);
      await cluster.bystander('/relative', KiB);
      const uris = [`hdfs://${cluster.namenodes[0].rpc}/user/carol/uri`, 'hdfs:///user/carol/bare%20uri'];
      const typed = [...uris, 'relative', './folder/../dotted', 'folder/', '/user//carol/doubled'];
      states.push(await cluster.shred(['-r', ...typed], { user: 'carol' }));
      t.same(await namesIn(cluster, '/user/carol'), ['bare uri']);
    },

    async 'a path list from Windows'(t) {
      const paths = await putAll('/names/listed', ['one', 'two words', 'drei-ü']);
      const list = localFile(cluster, 'windows.list', `\ufeff${paths.join('\r\n\r\n')}\r\n \r\n`);
      states.push(await cluster.shred(['--from-file', list]));
      t.same(await namesIn(cluster, '/names/listed'), []);
    },
  });

  for (const status of states.slice(1)) t.equal(status.state, 'erased');
  await cluster.checkErased(t, states[0], { tag });
}
