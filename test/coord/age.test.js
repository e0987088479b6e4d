import t from 'tap';
import { ageOf, isAllNewerThan, smaller } from '#dist/coord/age.js';

const block = (id, stamp, isStriped = false) => ({ id, stamp, isStriped, length: 1, replicas: [] });
const WATERMARK = { fileId: '20000', blockId: '1073742000', stamp: '1500' };

t.test('ids are compared as 64-bit numbers', async (t) => {
  t.equal(smaller('9', '10'), '9');
  t.equal(smaller('9007199254740993', '9007199254740992'), '9007199254740992');
  t.equal(smaller('-9223372036854775776', '-9223372036854775792'), '-9223372036854775792');
  t.same([smaller(undefined, '1'), smaller('1', undefined), smaller(undefined, undefined)], ['1', '1', undefined]);
});

t.test('a job is as old as its oldest block', async (t) => {
  const blocks = [block('30', '1'), block('4', '2'), block('-32', '70', true), block('-48', '8', true)];
  t.strictSame(ageOf('17', blocks), { fileId: '17', blockId: '4', stamp: '8' });
  t.strictSame(ageOf('17', []), { fileId: '17' });
});

t.test('files count as newer only if nothing in them is as old as the watermark', async (t) => {
  const isNewer = (fileId, ...blocks) => isAllNewerThan(ageOf(fileId, blocks), WATERMARK);
  t.ok(isNewer('20001', block('1073742001', '1501')));
  t.notOk(isNewer('20000', block('1073742001', '1501')), 'an old file that was appended to');
  t.notOk(isNewer('20001', block('1073742001', '1501'), block('1073742000', '1600')), 'an old block, by concat');
  t.ok(isNewer('20001', block('-9223372036854775792', '1501', true)), 'a new block group, despite its negative id');
  t.notOk(isNewer('20001', block('-9223372036854775792', '1500', true)), 'an old block group');
  t.ok(isNewer(undefined), 'empty folders were never on any disk');
});
