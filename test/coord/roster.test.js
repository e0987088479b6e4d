import t from 'tap';
import { buildRoster } from '#dist/coord/roster.js';

const addressOf = (host) => `10.0.0.${host}:9866`;
const listed = (host, isLive, uuid) => ({ name: `dn${host}:9866`, address: addressOf(host), uuid, isLive });
const registered = (host, uuid, day = 1) => ({
  uuid,
  name: `dn${host}:9866`,
  addresses: [addressOf(host)],
  seenAt: `2025-01-0${day}T00:00:00.000Z`,
  volumes: [],
});
const statesOf = (nodes, registrations) =>
  Object.fromEntries(buildRoster(nodes, registrations, []).members.map(({ id, state }) => [id, state]));

t.test('everyone whom the NameNode or the register knows is a member', async (t) => {
  const nodes = [listed(5, false), listed(4, true, 'd'), listed(2, false, 'b'), listed(1, true, 'a')];
  const { members } = buildRoster(nodes, [registered(3, 'c'), registered(2, 'b'), registered(1, 'a')], []);
  t.same(
    members.map(({ id, state, registration }) => [id, state, registration?.uuid]),
    [
      ['a', 'live', 'a'],
      ['b', 'dead', 'b'],
      ['c', 'unlisted', 'c'],
      [addressOf(4), 'live', undefined],
      [addressOf(5), 'dead', undefined],
    ],
  );
});

t.test('a NameNode that tells no uuids is matched by address', async (t) => {
  t.same(statesOf([listed(1, true), listed(2, false)], [registered(1, 'a'), registered(2, 'b')]), {
    a: 'live',
    b: 'dead',
  });
});

t.test('a rebuilt node does not answer for the one whose address it took', async (t) => {
  const [old, rebuilt] = [registered(1, 'old', 1), registered(1, 'new', 2)];
  for (const uuid of ['new', undefined])
    t.same(statesOf([listed(1, true, uuid)], [rebuilt, old]), { old: 'unlisted', new: 'live' });
  t.same(statesOf([listed(1, true, 'new')], [old]), { old: 'unlisted', [addressOf(1)]: 'live' }, 'without an agent');
});

t.test('a node that moved is live, although its old address is listed as dead', async (t) => {
  for (const nodes of [
    [listed(1, false, 'a'), listed(2, true, 'a')],
    [listed(2, true, 'a'), listed(1, false)],
  ]) {
    const { members } = buildRoster(nodes, [registered(1, 'a')], []);
    t.same(
      members.map(({ state, addresses }) => [state, addresses.toSorted()]),
      [['live', [addressOf(1), addressOf(2)]]],
    );
  }
});

t.test('a live node without an agent is not hidden by a dead name for its address', async (t) => {
  const nodes = [listed(1, true), { ...listed(1, false), name: 'alias:9866' }];
  for (const order of [nodes, nodes.toReversed()]) t.same(statesOf(order, []), { [addressOf(1)]: 'live' });
});

t.test('a retired node stays a member', async (t) => {
  const retirement = { id: 'a', reason: 'burnt out' };
  const { members, retirements } = buildRoster([], [registered(1, 'a')], [retirement]);
  t.match(members, [{ id: 'a', state: 'unlisted' }]);
  t.equal(retirements.get('a'), retirement);
});
