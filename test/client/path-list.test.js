import { join } from 'node:path';
import t from 'tap';
import { readPathList } from '#dist/client/path-list.js';

const PATHS = ['/a', '/b c ', '/ü#"'];
const read = (t, content, isNullSeparated = false) =>
  readPathList(join(t.testdir({ list: content }), 'list'), isNullSeparated);

for (const [form, content] of Object.entries({
  'line feeds': `${PATHS.join('\n')}\n`,
  'no last line feed': PATHS.join('\n'),
  'a BOM and CRLF': `\ufeff${PATHS.join('\r\n')}\r\n`,
  'carriage returns': PATHS.join('\r'),
  'blank lines': `\n${PATHS.join('\n \t\n\n')}\n\n`,
})) {
  t.test(form, async (t) => t.strictSame(await read(t, content), PATHS));
}

t.test('NUL bytes keep line breaks in names', async (t) => {
  t.strictSame(await read(t, '/a\r\n\0 \0', true), ['/a\r\n', ' ']);
});

for (const [form, content, message] of [
  ['Latin-1', Buffer.from('/ü\n', 'latin1'), /expected a UTF-8 file/],
  ['UTF-16', Buffer.from('\ufeff/a\n', 'utf16le'), /expected a UTF-8 file/],
  ['NUL bytes without --null', '/a\0/b\0', /add --null/],
]) {
  t.test(form, (t) => t.rejects(read(t, content), { code: 'USAGE', message }));
}
