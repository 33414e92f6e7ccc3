// One SMTP connection. nodemailer opens it: greeting, TLS and login. The mail transactions are
// ours, because its `send` can't tell whether the final dot had left when a connection broke,
// and that is the difference between a retry and doubt.
import type { Socket } from 'node:net';
import SMTPConnection from 'nodemailer/lib/smtp-connection';
import type { Failure, SendResult } from '../provider.ts';
import type { Mail } from './mime.ts';
import { broken, type Step, sortReply } from './replies.ts';

const MAX_REPLY_LENGTH = 65_536;
const NOT_ASCII = /[^ -~]/;
const ENVELOPE = ['MAIL', 'RCPT', 'DATA'] as const;
const QUEUE_ID = /(?:queued as|\bid=) ?([\w.-]+)/i;

export interface WireOptions {
  connection: ConstructorParameters<typeof SMTPConnection>[0];
  login?: { user: string; pass: string };
  timeoutMs: number;
}

/** What we take over from nodemailer. Its version is pinned, and the provider's tests cover these. */
interface Opened {
  _socket: Socket;
  _supportedExtensions: string[];
}

export async function openWire({ connection: options, login, timeoutMs }: WireOptions): Promise<Wire | Failure> {
  const connection = new SMTPConnection(options);
  try {
    await new Promise<void>((resolve, reject) => {
      connection.on('error', reject).on('end', () => reject(new Error('the server closed the connection')));
      connection.connect((error) => {
        if (error) reject(error);
        else if (login) connection.login(login, (refusal) => (refusal ? reject(refusal) : resolve()));
        else resolve();
      });
    });
  } catch (error) {
    connection.close();
    const { response, message } = error as Error & { response?: string };
    if (response) return sortReply('connect', response);
    return /certificate|wrong version number/i.test(message)
      ? { kind: 'account', detail: message }
      : broken('connect', message);
  }
  const { _socket: socket, _supportedExtensions: extensions } = connection as unknown as Opened;
  return new Wire(socket, extensions, timeoutMs);
}

/** After earlier transactions, the server has closed or said 421 instead of starting another. Nothing left. */
export const WORN_OUT: Failure = { kind: 'retry', detail: 'the server takes no more on this connection' };

const gathered: Socket[] = [];

/** All that one turn of the event loop writes leaves in a burst, which wakes the other side less often. */
function gather(socket: Socket): Socket {
  socket.cork();
  if (gathered.push(socket) === 1) {
    setImmediate(() => {
      for (const one of gathered.splice(0)) one.uncork();
    });
  }
  return socket;
}

export class Wire {
  readonly #socket: Socket;
  readonly #pipelining: boolean;
  readonly #utf8: boolean;
  readonly #silence: string;
  readonly #replies: string[] = [];
  #unread = '';
  /** In the order in which they asked. */
  readonly #waiting: { count: number; resolve: (replies: string[]) => void }[] = [];
  #broken?: string;
  #transactions = 0;
  /** The messages that have taken it from the pool. */
  users = 0;

  constructor(socket: Socket, extensions: string[], timeoutMs: number) {
    this.#socket = socket;
    this.#pipelining = extensions.includes('PIPELINING');
    this.#utf8 = extensions.includes('SMTPUTF8');
    this.#silence = `no answer within ${timeoutMs} ms`;
    for (const event of ['data', 'timeout', 'error', 'close']) socket.removeAllListeners(event);
    socket.on('data', (chunk: Buffer) => this.#read(chunk.toString()));
    socket.on('timeout', () => this.#break(this.#silence));
    socket.on('error', (error) => this.#break(error.message));
    socket.on('close', () => this.#break('the server closed the connection'));
    socket.setTimeout(timeoutMs);
  }

  /** A reply that nothing asked for is the server's goodbye. */
  get usable(): boolean {
    return !this.#broken && this.#replies.length === 0 && this.#socket.writable;
  }

  /** `onRoom` may start the next message, whose envelope then leaves with this one's content, as RFC 2920 allows. */
  async send(to: string, { envelopeFrom, source }: Mail, onRoom?: () => void): Promise<SendResult> {
    const ascii = !NOT_ASCII.test(to) && !NOT_ASCII.test(envelopeFrom);
    if (!ascii && !this.#utf8)
      return { kind: 'final', detail: 'the address is not ASCII, and the server lacks SMTPUTF8' };
    const commands = [`MAIL FROM:<${envelopeFrom}>${ascii ? '' : ' SMTPUTF8'}\r\n`, `RCPT TO:<${to}>\r\n`, 'DATA\r\n'];

    const isFirst = this.#transactions++ === 0;
    let replies: string[] = [];
    if (this.#pipelining) replies = await this.#ask(commands.join(''), 3);
    for (let index = 0; index < ENVELOPE.length; index++) {
      const step = ENVELOPE[index] as Step;
      if (!this.#pipelining) replies.push(...(await this.#ask(commands[index] as string, 1)));
      const reply = replies[index];
      if (!reply?.startsWith(step === 'DATA' ? '354' : '25')) {
        const isWornOut = step === 'MAIL' && !isFirst && (reply?.startsWith('421') ?? this.#broken !== this.#silence);
        const failure = await this.#abandon(step, reply, replies);
        return isWornOut ? WORN_OUT : failure;
      }
    }
    if (this.#broken) return broken('DATA', this.#broken);

    const asking = this.#ask(`${source}.\r\n`, 1, ascii ? 'latin1' : 'utf8');
    if (this.#pipelining) onRoom?.();
    const [reply] = await asking;
    if (reply?.startsWith('2')) return { kind: 'sent', providerId: QUEUE_ID.exec(reply)?.[1] };
    return this.#abandon('message', reply, []);
  }

  close(): void {
    this.#broken ??= 'closed';
    if (this.#socket.writable) this.#socket.end('QUIT\r\n', () => this.#socket.destroy());
    else this.#socket.destroy();
  }

  /** Sorts a failure, and leaves the connection ready for the next message or broken. */
  async #abandon(step: Step, reply: string | undefined, replies: string[]): Promise<Failure> {
    if (reply === undefined) return broken(step, String(this.#broken));
    // A server that said 354 to a refused envelope would read the next command as a message.
    const inStep = /^[45]/.test(reply) && !reply.startsWith('421') && !replies[2]?.startsWith('3');
    // The final dot ends a transaction whatever its reply, and the next may have begun.
    if (!inStep || (step !== 'message' && !(await this.#ask('RSET\r\n', 1))[0]?.startsWith('2')))
      this.#break('abandoned');
    return sortReply(step, reply);
  }

  /** Gives fewer replies than asked for if the connection breaks. */
  #ask(text: string, count: number, encoding: BufferEncoding = 'utf8'): Promise<string[]> {
    if (!this.#broken) gather(this.#socket).write(text, encoding);
    return new Promise((resolve) => {
      this.#waiting.push({ count, resolve });
      this.#hand();
    });
  }

  #hand(): void {
    for (
      let next = this.#waiting[0];
      next && (this.#broken || this.#replies.length >= next.count);
      next = this.#waiting[0]
    )
      this.#waiting.shift()?.resolve(this.#replies.splice(0, next.count));
  }

  #read(text: string): void {
    let unread = this.#unread + text;
    for (let start = 0, end = unread.indexOf('\n'); end >= 0; end = unread.indexOf('\n', start)) {
      // A dash after the code means that the reply goes on.
      if (unread[start + 3] === '-') {
        start = end + 1;
        continue;
      }
      this.#replies.push(unread.slice(0, end).trim());
      unread = unread.slice(end + 1);
      start = 0;
    }
    this.#unread = unread;
    this.#hand();
    if (unread.length > MAX_REPLY_LENGTH || this.#replies.length > 3) this.#break('the server answers nonsense');
  }

  #break(cause: string): void {
    this.#broken ??= cause;
    this.#socket.destroy();
    this.#hand();
  }
}
