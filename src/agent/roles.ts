import type { Role, RoleContext } from '../base/role.js';

// Each role loads only when it runs, so that a node carries none of the others' packages.
const LOADERS = {
  footsoldier: async () => (await import('../footsoldier/role.js')).FootSoldier,
  shredder: async () => (await import('../shredder/role.js')).Shredder,
};

export type RoleName = keyof typeof LOADERS;
export const ROLE_NAMES = Object.keys(LOADERS) as RoleName[];

export async function loadRole(name: RoleName, context: RoleContext): Promise<Role> {
  return new (await LOADERS[name]())(context);
}
