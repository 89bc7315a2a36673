# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Takes a digest apart, and puts it together with right checksums. See docs/trace-format.md."""
import ctypes
import struct
from dataclasses import dataclass

ZSTD = ctypes.CDLL("libzstd.so.1")
for function in ZSTD.ZSTD_compress, ZSTD.ZSTD_decompress, ZSTD.ZSTD_getFrameContentSize:
    function.restype = ctypes.c_size_t
MAGIC = b"\x89IBVTRC\n"
TRAILER = 8 + len(MAGIC)


def compress(content: bytes) -> bytes:
    room = ctypes.create_string_buffer(len(content) * 9 // 8 + 100)
    size = ZSTD.ZSTD_compress(room, ctypes.c_size_t(len(room)), content, ctypes.c_size_t(len(content)), 1)
    return room.raw[:size]


def expand(frame: bytes) -> bytes:
    room = ctypes.create_string_buffer(ZSTD.ZSTD_getFrameContentSize(frame, ctypes.c_size_t(len(frame))))
    ZSTD.ZSTD_decompress(room, ctypes.c_size_t(len(room)), frame, ctypes.c_size_t(len(frame)))
    return room.raw


def numbers(*values: int) -> bytes:
    out = bytearray()
    for value in values:
        value %= 1 << 64
        while value >= 0x80:
            out.append(value & 0x7F | 0x80)
            value >>= 7
        out.append(value)
    return bytes(out)


def sized(content: bytes) -> bytes:
    return numbers(len(content)) + content


@dataclass
class Cursor:
    data: bytes
    at: int = 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def take(self, size: int) -> bytes:
        self.at += size
        return self.data[self.at - size : self.at]

    def number(self) -> int:
        value = shift = 0
        for byte in iter(lambda: self.take(1), b""):
            value |= (byte[0] & 0x7F) << shift
            shift += 7
            if byte[0] < 0x80:
                break
        return value

    def text(self) -> bytes:
        return self.take(self.data.index(0, self.at) + 1 - self.at)

    def sized(self) -> bytes:
        return self.take(self.number())

    def skip(self, layout: str) -> bytes:
        """Takes a number for each n, and a text for each t."""
        start = self.at
        for kind in layout:
            (self.number if kind == "n" else self.text)()
        return self.data[start : self.at]


@dataclass
class Block:
    content: bytes
    wait: int
    duration: int


@dataclass
class Host:
    description: bytes
    blocks: list[Block]
    more_index: bytes = b""


class Digest:
    def __init__(self, data: bytes):
        (size,) = struct.unpack_from("<Q", data, len(data) - TRAILER)
        directory = Cursor(expand(data[-TRAILER - size : -TRAILER]))
        self.hosts: list[Host] = []
        self.sections: dict[bytes, bytes] = {}
        self.entries: list[tuple[bytes, bytes]] = []  # all others
        while directory:
            name, entry = directory.text(), Cursor(directory.sized())
            if name == b"host\0":
                self.add_host(entry, data)
            elif name == b"section\0":
                section, offset, size = entry.text(), entry.number(), entry.number()
                self.sections[section] = expand(data[offset : offset + size])
            else:
                self.entries.append((name, entry.data))

    def add_host(self, entry: Cursor, data: bytes) -> None:
        entry.skip("ttnnnt")
        entry.skip("nntt" * entry.number())
        self.hosts.append(Host(entry.data[: entry.at], []))
        index, file = Cursor(entry.sized()), Cursor(data)
        while index:
            file.take(index.number())
            self.hosts[-1].blocks.append(Block(expand(file.take(index.number())), index.number(), index.number()))

    def __bytes__(self) -> bytes:
        file, entries = MAGIC + b"\1", list(self.entries)
        for host in self.hosts:
            index = b""
            for block in host.blocks:
                frame = compress(block.content)
                index += numbers(0 if index else len(file), len(frame), block.wait, block.duration)
                file += frame
            entries.append((b"host\0", host.description + sized(index + host.more_index)))
        for name, content in self.sections.items():
            frame = compress(content)
            entries.append((b"section\0", name + numbers(len(file), len(frame))))
            file += frame
        directory = compress(b"".join(name + sized(entry) for name, entry in entries))
        return file + directory + struct.pack("<Q", len(directory)) + MAGIC
