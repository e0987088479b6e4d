export { up } from './up.js';
export { down } from './down.js';
export { start, stop } from './servers.js';
export { readSandbox } from './description.js';
export type { DataNode, Kerberos, NameNode, Sandbox, Volume } from './description.js';
export type { UpOptions } from './options.js';
