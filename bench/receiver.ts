// A vendor that accepts everything. Each address ends in its row's number, so it can count
// distinct recipients in a bitmap.
import { createServer as createHttpServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';

const MAX_ROWS = 10_000_000;
const fresh = () => ({ received: 0, distinct: 0, bytes: 0, firstAt: 0, lastAt: 0 });
const seen = new Uint8Array(MAX_ROWS);
let tally = fresh();
/** Of the requests to /logged, since it was last asked for. */
const log = [];

function accept(row) {
  tally.firstAt ||= Date.now();
  tally.received++;
  if (!seen[row]) tally.distinct++;
  seen[row] = 1;
}

/** A direct message has the time of its request after its first word. */
function entryOf(messages) {
  const at = performance.timeOrigin + performance.now();
  const [text, sent] = messages[0].text.split(' ');
  const entry = { at, text, count: messages.length };
  if (!sent) return entry;
  return {
    ...entry,
    ids: messages.map(({ id }) => id),
    lags: messages.map((one) => Math.round(at - one.text.split(' ')[1])),
  };
}

function http() {
  return createHttpServer((request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      const body = Buffer.concat(chunks);
      const { messages } = JSON.parse(body.toString());
      if (request.url === '/hook') return response.end('{"messages": []}');
      if (request.url === '/logged') log.push(entryOf(messages));
      tally.bytes += body.length;
      tally.lastAt = Date.now();
      for (const { to } of messages) accept(Number(to.slice(-7)));
      response.end();
    });
  });
}

function smtp() {
  return createTcpServer({ noDelay: true }, (socket) => {
    let unread = '';
    let inMessage = false;
    let row = 0;

    function answer(command) {
      const verb = command.slice(0, 4).toUpperCase();
      if (verb === 'RCPT') row = Number(/(\d+)@/.exec(command)[1]);
      inMessage = verb === 'DATA';
      if (verb === 'EHLO') return '250-receiver\r\n250-PIPELINING\r\n250 8BITMIME\r\n';
      return inMessage ? '354 Go on\r\n' : '250 OK\r\n';
    }

    socket.on('error', () => {}).write('220 receiver\r\n');
    socket.on('data', (chunk) => {
      unread += chunk.toString('latin1');
      let replies = '';
      for (;;) {
        const ending = inMessage ? '\r\n.\r\n' : '\r\n';
        const end = inMessage ? (unread.endsWith(ending) ? unread.length - ending.length : -1) : unread.indexOf(ending);
        if (end < 0) break;
        if (inMessage) {
          accept(row);
          tally.bytes += end;
          inMessage = false;
          replies += `250 OK: queued as Q${tally.received}\r\n`;
        } else replies += answer(unread.slice(0, end));
        unread = unread.slice(end + ending.length);
      }
      if (replies) socket.write(replies);
    });
  });
}

const server = { http, smtp }[process.argv[2]]().listen(0, '127.0.0.1', () => process.send(server.address()));
process.on('disconnect', () => process.exit());
process.on('message', (asked) => {
  if (asked === 'log') return process.send(log.splice(0));
  process.send(tally);
  tally = fresh();
  seen.fill(0);
});
