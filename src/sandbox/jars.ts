import { cpSync, existsSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Sandbox } from './description.js';
import { writeLines } from './folder.js';
import { runStep } from './launch.js';
import { requirePrograms } from './programs.js';

const COPY_GOAL = 'org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies';

// hadoop-hdfs marks the other two as provided, and keeps its web pages in the tests jar. ZooKeeper comes with hadoop-common.
const ARTIFACTS = [['hadoop-hdfs'], ['hadoop-common'], ['hadoop-hdfs-client'], ['hadoop-hdfs', 'tests']];

// Hadoop 3.3 also brings the logger that reload4j replaces, and complains at every start about having both.
const UNWANTED = 'log4j,slf4j-log4j12';

/** Downloads Hadoop and ZooKeeper unless they are cached, and puts the jars at `lib` in the sandbox. */
export async function provideJars({ dir, hadoop, user }: Sandbox, onProgress: (step: string) => void): Promise<void> {
  const jars = join(cacheOf(hadoop), 'lib');
  if (!existsSync(jars)) {
    requirePrograms(['mvn']);
    onProgress(`Downloading Hadoop ${hadoop} to ${cacheOf(hadoop)}`);
    const pom = join(dir, 'tmp', 'pom.xml');
    writeLines(pom, pomLines(hadoop));
    const output = [`-DoutputDirectory=${jars}.partial`, '-DincludeScope=runtime', `-DexcludeArtifactIds=${UNWANTED}`];
    await fillCache(dir, 'download', jars, [
      'mvn',
      '--batch-mode',
      '--update-snapshots',
      '-f',
      pom,
      COPY_GOAL,
      ...output,
    ]);
  }
  // Another user cannot read a cache in root's home.
  if (user) cpSync(jars, join(dir, 'lib'), { recursive: true });
  else symlinkSync(jars, join(dir, 'lib'));
}

export function classPathOf(dir: string): string {
  return join(realpathSync(join(dir, 'lib')), '*');
}

export function cacheOf(hadoop: string): string {
  return resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'krang', `hadoop-${hadoop}`);
}

/** `command` writes `<target>.partial`. One runs at a time, and the target appears whole or not at all. */
export async function fillCache(dir: string, name: string, target: string, command: string[]): Promise<void> {
  mkdirSync(join(target, '..'), { recursive: true });
  const script = 'test -e "$0" || { rm -rf "$0.partial" && "$@" && mv "$0.partial" "$0"; }';
  const lock = join(target, '..', '..', 'lock');
  await runStep(dir, { name, command: ['flock', lock, 'sh', '-c', script, target, ...command] });
}

function pomLines(hadoop: string): string[] {
  return [
    '<project><modelVersion>4.0.0</modelVersion>',
    '<groupId>krang</groupId><artifactId>sandbox</artifactId><version>1</version><dependencies>',
    ...ARTIFACTS.flatMap(([artifact, classifier = '']) => [
      `<dependency><groupId>org.apache.hadoop</groupId><artifactId>${artifact}</artifactId>`,
      `<version>${hadoop}</version><classifier>${classifier}</classifier></dependency>`,
    ]),
    '</dependencies></project>',
  ];
}
