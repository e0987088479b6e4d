import winston from 'winston';
import { Syslog } from 'winston-syslog';
import type { Settings } from './settings.js';
import { printable } from './text.js';

export type LogLevel = Settings['log']['level'];
export type Log = Record<LogLevel, (message: string) => void>;

/** Logs to syslog and, if asked, to standard error. Every message is one line, whatever names it holds. */
export function openLog(settings: Settings['log'], toConsole: boolean): Log {
  const logger = winston.createLogger({
    levels: winston.config.syslog.levels,
    level: settings.level,
    format: winston.format.printf(({ message }) => String(message)),
    transports: [
      new winston.transports.Console({
        silent: !toConsole,
        stderrLevels: Object.keys(winston.config.syslog.levels),
        format: winston.format.printf(
          ({ level, message }) => `${new Date().toISOString()} ${level} ${String(message)}`,
        ),
      }),
    ],
  });
  if (settings.syslog !== 'off') addSyslog(logger, settings);
  const at = (level: LogLevel) => (message: string) => void logger.log(level, printable(message));
  return { debug: at('debug'), info: at('info'), warning: at('warning'), error: at('error') };
}

function addSyslog(logger: winston.Logger, { syslog, facility }: Settings['log']): void {
  const transport = new Syslog({ protocol: 'unix', path: syslog, facility, app_name: 'krang', localhost: '' });
  logger.add(transport);
  let hasWarned = false;
  logger.on('error', (error: Error) => {
    // The transport keeps what it could not send, without limit, and never sends it.
    (transport as unknown as { queue: string[] }).queue.length = 0;
    if (!hasWarned) process.stderr.write(`krang: cannot log to ${syslog} (${error.message}); see log.syslog\n`);
    hasWarned = true;
  });
}
