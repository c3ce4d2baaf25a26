"""Tests weftsim's umad and issm devices by system calls. Runs under `weftsim exec` on `pair`."""
import errno
import fcntl
import os
import select
import struct
import subprocess
import sys
import threading
import unittest
from pathlib import Path

UMAD, ISSM = "/dev/infiniband/umad0", "/dev/infiniband/issm0"
PORT = Path("/sys/class/infiniband/mlx5_0/ports/1")
REGISTER, UNREGISTER, ENABLE_PKEY, REGISTER2 = 0xC01C1B01, 0x40041B02, 0x1B03, 0xC0281B04
DIRECTED, SA = 0x81, 3
GET, SET, GET_TABLE, RESPONSE = 1, 2, 0x12, 0x80
NODE_INFO, PORT_INFO = 0x11, 0x15
HEADER, OLD_HEADER, ROOM = 64, 56, 320
IS_SM = 2


def weftsim(*words):
    subprocess.run([sys.argv[1], *words], check=True)


def register(fd, mgmt_class, version=1, methods=0, rmpp=0):
    request = bytearray(struct.pack("=IIBBxxIQQIBxxx", 0, mgmt_class != DIRECTED, mgmt_class,
                                    version, 0, methods, 0, 0, rmpp))
    fcntl.ioctl(fd, REGISTER2, request)
    return request[0]


def header(agent, timeout_ms, lid=0xFFFF, qpn=0):
    return (struct.pack("=5I", agent, 0, timeout_ms, 0, 0) +
            struct.pack(">IIH", qpn, 0x80010000 * qpn, lid)).ljust(HEADER, b"\0")


def smp(tid, path=(), method=GET, attribute=NODE_INFO, data=b""):
    start = struct.pack(">4BHBBQH2xIQHH28x", 1, DIRECTED, 1, method, 0, 0, len(path), tid,
                        attribute, 0, 0, 0xFFFF, 0xFFFF)
    return start + data.ljust(64, b"\0") + bytes([0, *path]).ljust(128, b"\0")


def tid_of(message, header_size=HEADER):
    return struct.unpack_from(">I", message, header_size + 12)[0]


class Calls(unittest.TestCase):
    def open(self, path=UMAD, flags=0):
        fd = os.open(path, os.O_RDWR | flags)
        self.addCleanup(os.close, fd)
        return fd

    def setUp(self):
        self.fd = self.open()
        self.agent = register(self.fd, DIRECTED)

    def send(self, tid, *args, timeout_ms=30000, **options):
        os.write(self.fd, header(self.agent, timeout_ms) + smp(tid, *args, **options))

    def fails(self, code, call, *args, **options):
        with self.assertRaises(OSError) as caught:
            call(*args, **options)
        self.assertEqual(caught.exception.errno, code)

    def test_readiness(self):
        with select.epoll() as epoll:
            epoll.register(self.fd, select.EPOLLIN)
            self.assertEqual(epoll.poll(0), [])
            self.send(1, [1])
            self.assertEqual(epoll.poll(30), [(self.fd, select.EPOLLIN)])
        self.assertEqual(select.select([self.fd], [], [], 0)[0], [self.fd])
        self.fails(errno.EINVAL, os.read, self.fd, ROOM - 1)
        self.assertEqual(tid_of(os.read(self.fd, ROOM)), 1)
        os.set_blocking(self.fd, False)
        self.fails(errno.EAGAIN, os.read, self.fd, ROOM)

    def test_old_registration_and_header(self):
        fd, request = self.open(), bytearray(struct.pack("=I16xBBB5x", 9, 0, DIRECTED, 1))
        fcntl.ioctl(fd, REGISTER, request)
        self.fails(errno.EINVAL, fcntl.ioctl, fd, ENABLE_PKEY)
        os.write(fd, header(request[0], 30000)[:OLD_HEADER] + smp(7))
        reply = os.read(fd, ROOM)
        self.assertEqual(len(reply), OLD_HEADER + 256)
        self.assertEqual(struct.unpack_from("=I", reply, 16)[0], len(reply))
        self.assertEqual(tid_of(reply, OLD_HEADER), 7)

    def test_refused_writes(self):
        weftsim("mute", "h00001")
        self.addCleanup(weftsim, "unmute", "h00001")
        self.send(1, [1])
        self.fails(errno.EINVAL, self.send, 1, [1])
        self.fails(errno.EINVAL, self.send, 2, [2])
        self.fails(errno.EINVAL, os.write, self.fd, header(self.agent, 0))
        self.fails(errno.EINVAL, os.write, self.fd, header(self.agent, 0) + smp(3) + bytes(4))
        self.send(4, [1], timeout_ms=1)
        lost = os.read(self.fd, ROOM)
        self.assertEqual((lost[4], len(lost), tid_of(lost)), (errno.ETIMEDOUT, HEADER + 24, 4))
        fcntl.ioctl(self.fd, UNREGISTER, struct.pack("=I", self.agent))
        self.assertRaises(OSError, self.send, 5)

    def test_threads_that_write_long_before_anyone_reads(self):
        def flood(first):
            for tid in range(first, first + 2000):
                self.send(tid)
        threads = [threading.Thread(target=flood, args=(2000 * i,)) for i in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual({tid_of(os.read(self.fd, ROOM)) for _ in range(6000)}, set(range(6000)))

    def test_descriptor_outlasts_dup_fork_and_exec(self):
        request = header(self.agent, 30000) + smp(5)
        subprocess.run(["dd", "bs=320", "status=none"], input=request, stdout=self.fd, check=True)
        self.assertEqual(tid_of(os.read(self.fd, ROOM)), 5)

    def test_issm(self):
        def is_sm():
            return bool(int((PORT / "cap_mask").read_text(), 16) & IS_SM)
        with subprocess.Popen(["sh", "-c", f"exec 3<>{ISSM}; echo; read x"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            self.assertTrue(is_sm())
            self.fails(errno.EAGAIN, self.open, ISSM, os.O_NONBLOCK)
            holder.kill()
        self.assertFalse(is_sm())
        self.open(ISSM, os.O_NONBLOCK)

    def test_removal(self):
        weftsim("remove", "h00000")
        self.assertEqual(select.select([self.fd], [], [], 30)[0], [self.fd])
        self.assertEqual(os.listdir("/sys/class/infiniband"), [])
        self.fails(errno.ENOENT, self.open)
        weftsim("restore", "h00000")
        self.fails(errno.EIO, os.read, self.fd, ROOM)
        self.fails(errno.EIO, self.send, 1)
        self.assertEqual(sorted(os.listdir("/dev/infiniband")), ["issm0", "umad0"])

    def activate(self):
        for state in (3, 4):
            for lid, path in ((1, ()), (2, (1,))):
                self.send(1, path, attribute=PORT_INFO)
                info = bytearray(os.read(self.fd, ROOM)[HEADER + 64:HEADER + 128])
                struct.pack_into(">HH", info, 16, lid, 1)
                info[32], info[33] = state, 0
                self.send(2, path, SET, PORT_INFO, bytes(info))
                os.read(self.fd, ROOM)
        self.assertEqual((PORT / "state").read_text(), "4: ACTIVE\n")

    def test_message_of_megabytes(self):
        self.activate()
        sa, client = self.open(), self.open()
        server, asker = register(sa, SA, 2, 1 << GET_TABLE, 1), register(client, SA, 2, 0, 1)
        query = struct.pack(">4B4xQH", 1, SA, 2, GET_TABLE, 1, NODE_INFO).ljust(256, b"\0")
        os.write(client, header(asker, 30000, lid=1, qpn=1) + query)
        start = bytearray(os.read(sa, ROOM)[HEADER:HEADER + 56])
        start[3] |= RESPONSE
        start[24:27] = 1, 1, 1
        table = os.urandom(3 << 20)
        os.write(sa, header(server, 0, lid=1, qpn=1) + start + table)
        room = bytearray(ROOM)
        with open(client, "rb", buffering=0, closefd=False) as file:
            for _ in range(2):
                self.fails(errno.ENOSPC, file.readinto, room)
        size = struct.unpack_from("=I", room, 16)[0]
        self.assertEqual(select.select([client], [], [], 0)[0], [client])
        self.assertTrue(os.read(client, size)[HEADER + 56:] == table)
        self.assertEqual(select.select([client], [], [], 0)[0], [])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
