"""A TLS proxy on loopback, which adds no header, with a certificate that it signed itself."""

import asyncio
import ssl
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from anyio.from_thread import start_blocking_portal
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


@contextmanager
def tls_proxy(target_port, folder):
    """Gives its address."""

    async def relay(reader, writer):
        replies, requests = await asyncio.open_connection("127.0.0.1", target_port)
        await asyncio.gather(_copy(reader, requests), _copy(replies, writer))

    async def listen():
        return await asyncio.start_server(relay, "127.0.0.1", 0, ssl=_context(folder))

    with start_blocking_portal() as portal:
        server = portal.call(listen)
        yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        portal.call(server.close)


async def _copy(reader, writer):
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
    writer.close()


def _context(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=127.0.0.1")
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "proxy.pem").write_bytes(private + draft.sign(key, hashes.SHA256()).public_bytes(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "proxy.pem")
    return context
