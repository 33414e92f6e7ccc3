// Vendors that misbehave on demand and keep their own log: how often each row's address was delivered to.
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createTcpServer } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

/** How long an answer takes while a vendor is ahead of the faults. */
const DAWDLE_MS = 500;

export class Vendor {
  /** One of throttle, hang, garbage, drop-before, drop-after, or undefined. */
  mood = undefined;
  /** Past this many it dawdles, so that the run isn't over before its faults. */
  pace = Number.POSITIVE_INFINITY;
  delivered = 0;
  /** Messages that it left without a proper answer. */
  unanswered = 0;
  #recent = [];
  #sockets = new Set();

  constructor(rows, createServer) {
    this.log = new Uint8Array(rows);
    this.server = createServer(this).on('connection', (socket) => {
      this.#sockets.add(socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket)));
    });
  }

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.port = this.server.address().port;
    return this;
  }

  stop() {
    this.server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  deliver(row) {
    this.log[row]++;
    this.delivered++;
    if (this.#recent.push(performance.now()) > 40_000) this.#recent.splice(0, 20_000);
  }

  /** The most that it took in any 100 ms of the last second. */
  peak() {
    const times = this.#recent.filter((at) => at > performance.now() - 1000);
    let [most, first] = [0, 0];
    for (const [last, at] of times.entries()) {
      while (at - times[first] > 100) first++;
      most = Math.max(most, last - first + 1);
    }
    return most;
  }

  /** True if its mood has dealt with a message that has fully arrived. It takes every other one of those. */
  misbehaves(socket, take) {
    if (!['hang', 'garbage', 'drop-after'].includes(this.mood)) return false;
    if (this.mood === 'drop-after' || this.unanswered % 2 === 0) take();
    this.unanswered++;
    if (this.mood === 'garbage') socket.write('\x00\xff<html>oops\r\n');
    if (this.mood === 'drop-after') socket.destroy();
    return true;
  }
}

/** Drops a message id that it has seen. */
export function gateway(vendor) {
  const seen = new Set();
  return createHttpServer(async (request, response) => {
    if (vendor.mood === 'drop-before') return request.socket.destroy();
    if (vendor.mood === 'throttle') return response.writeHead(429, { 'retry-after': '1' }).end();
    const { messages = [] } = await json(request).catch(() => ({}));
    const take = () => {
      for (const { id, to } of messages) if (!seen.has(id) && seen.add(id)) vendor.deliver(Number(to.slice(-7)));
    };
    if (vendor.misbehaves(request.socket, take)) return undefined;
    take();
    await sleep(vendor.delivered > vendor.pace ? 20 * DAWDLE_MS * (messages.length / 500) : 10);
    return response.end();
  });
}

export function relay(vendor) {
  return createTcpServer({ noDelay: true }, (socket) => {
    let [unread, inMessage, row] = ['', false, 0];

    function answer(command) {
      const verb = command.slice(0, 4);
      if (verb === 'EHLO') return '250-relay\r\n250 PIPELINING\r\n';
      if (verb === 'MAIL' && vendor.mood === 'throttle') socket.end('421 4.7.0 Slow down\r\n');
      if (verb === 'RCPT') row = Number(/(\d+)@/.exec(command)[1]);
      inMessage = verb === 'DATA';
      if (inMessage && vendor.mood === 'drop-before') socket.destroy();
      return inMessage ? '354 Go on\r\n' : '250 OK\r\n';
    }

    socket.write('220 relay\r\n');
    socket.on('data', (chunk) => {
      unread += chunk.toString('latin1');
      if (!inMessage) {
        const commands = unread.split('\r\n');
        unread = commands.pop();
        const replies = commands.map(answer).join('');
        if (socket.writable) socket.write(replies);
      } else if (unread.endsWith('\r\n.\r\n')) {
        [unread, inMessage] = ['', false];
        if (vendor.misbehaves(socket, () => vendor.deliver(row))) return;
        vendor.deliver(row);
        if (vendor.delivered > vendor.pace) setTimeout(() => socket.write('250 OK\r\n'), DAWDLE_MS);
        else socket.write('250 OK\r\n');
      }
    });
  });
}
