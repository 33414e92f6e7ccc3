// Counters are fields of small hashes, which Redis packs tightly. Each batch also has a string
// with a mark per counted row, so a batch that comes again is counted once and refunded once.
import { script } from '../../../infra/clients/redis.ts';
import { addressHash } from '../../audiences/addresses.ts';
import type { ChainNode, Message, NodeVerdict, Pass } from '../node.ts';

const DAY_MS = 86_400_000;
/** Ten million addresses make 150 to a bucket. */
const BUCKET_BITS = 16;

const PREAMBLE = `
  local marks_key, prefix, expiry = KEYS[1], ARGV[1], ARGV[2]
  local rows = cjson.decode(ARGV[3])
  local stored = redis.call('GET', marks_key)
  local marks = stored and {string.byte(stored, 1, -1)} or {}
  local function save_marks()
    for at = 1, table.maxn(marks) do marks[at] = marks[at] or 0 end
    redis.call('SET', marks_key, string.char(unpack(marks)), 'PXAT', expiry)
  end`;

const count = script<number[]>(`${PREAMBLE}
  local cap, over, expiring = tonumber(ARGV[4]), {}, {}
  for at = 1, #rows, 3 do
    local row, bucket, address = rows[at] + 1, prefix .. rows[at + 1], rows[at + 2]
    if marks[row] ~= 1 then
      if redis.call('HINCRBY', bucket, address, '1') > cap then
        redis.call('HINCRBY', bucket, address, '-1')
        over[#over + 1] = (at - 1) / 3
      else
        marks[row] = 1
        if not expiring[bucket] then expiring[bucket] = redis.call('PEXPIREAT', bucket, expiry, 'NX') end
      end
    end
  end
  save_marks()
  return over`);

const refund = script<null>(`${PREAMBLE}
  if not stored then return end
  for at = 1, #rows, 3 do
    local row, bucket, address = rows[at] + 1, prefix .. rows[at + 1], rows[at + 2]
    if marks[row] == 1 then
      marks[row] = 0
      if redis.call('HINCRBY', bucket, address, '-1') <= 0 then redis.call('HDEL', bucket, address) end
    end
  end
  save_marks()`);

function scriptArguments({ job, batchId, startedAt }: Pass, messages: Message[]): [string, string, number, string] {
  const day = Math.floor(startedAt / DAY_MS);
  const prefix = `cap:${job.tenantId}:${job.channel}:${day}:`;
  const rows: (string | number)[] = [];
  for (const { index, address } of messages)
    rows.push(index, String(addressHash(address) >>> (32 - BUCKET_BITS)), address);
  // Kept an hour past midnight, for batches that are under way then.
  return [`${prefix}${job.taskId}:${batchId}`, prefix, (day + 1) * DAY_MS + 3_600_000, JSON.stringify(rows)];
}

/** At most so many messages per tenant, address, channel and UTC day. */
export const frequencyCap: ChainNode = {
  name: 'frequency-cap',
  optional: true,
  whenDown: 'defer',
  async run(pass, messages) {
    const { redis, settings } = pass.platform;
    const over = await count(redis, ...scriptArguments(pass, messages), settings.FANFARE_DAILY_CAP);
    const detail = `the address has had its ${settings.FANFARE_DAILY_CAP} messages for today`;
    const verdict: NodeVerdict = { outcome: 'skipped', reason: 'frequency-cap', detail };
    return new Map(over.map((at) => [messages[at] as Message, verdict]));
  },
  async undo(pass, messages) {
    await refund(pass.platform.redis, ...scriptArguments(pass, messages));
  },
};
