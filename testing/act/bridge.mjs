// Runs inside the network namespace: `bridge.mjs SOCKET_DIR PORT,PORT PROGRAM ARGS...`.
// Each port leads, through a unix socket, to the test's server on the same port outside.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';

const [dir, ports, program, ...args] = process.argv.slice(2);
execFileSync('ip', ['link', 'set', 'lo', 'up']);
for (const port of ports.split(',')) {
  const server = createServer((client) => pipeline(client, connect(join(dir, `${port}.sock`)), client, () => {}));
  await once(server.listen(Number(port), '127.0.0.1'), 'listening');
}
spawn(program, args, { stdio: 'inherit' }).on('exit', (code) => process.exit(code ?? 1));
