"""Runs under `weftsim exec`: sends one SA request, and prints its answer's status and data.

Its arguments are the manager's LID, method, attribute, SM_Key, component mask, and record in hex.
"""
import os
import select
import struct
import sys

from umad_calls import HEADER, PORT, SA, UMAD, header, register

PKEY_INDEX = 56  # In struct ib_user_mad_hdr.

lid, method, attribute, key, mask = (int(word) for word in sys.argv[1:6])
fd = os.open(UMAD, os.O_RDWR)
request = struct.pack(">4B4xQH6x12xQ4xQ", 1, SA, 2, method, 1, attribute, key, mask)
address = bytearray(header(register(fd, SA, version=2, rmpp=1), 5000, lid, qpn=1))
# Send with the default partition's P_Key, at whatever index it is, as the kernel's SA client does.
struct.pack_into("=H", address, PKEY_INDEX, next(
    index for index in range(128)
    if int((PORT / f"pkeys/{index}").read_text(), 16) & 0x7FFF == 0x7FFF))
os.write(fd, address + (request + bytes.fromhex(sys.argv[6])).ljust(256, b"\0"))
select.select([fd], [], [])
answer = os.read(fd, 1 << 17)[HEADER:]
assert answer[3] & 0x80, "no answer"
print(struct.unpack_from(">H", answer, 4)[0], answer[56:].hex())
