import { execaSync } from 'execa';

/** A certificate for 127.0.0.1 that is its own authority, and so serves for both ends. */
export function selfSigned() {
  const subject = [
    '-subj',
    '/CN=localhost',
    '-addext',
    'subjectAltName=IP:127.0.0.1,DNS:localhost',
    '-addext',
    'basicConstraints=critical,CA:FALSE',
  ];
  const { stdout } = execaSync('openssl', [
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    '-keyout',
    '-',
    ...subject,
  ]);
  const [key, cert] = `${stdout}\n`.split(/(?=-----BEGIN CERTIFICATE)/);
  return { key, cert };
}
