#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""clone.py RECORDINGS COUNT FOLDER: copy a host's recordings of CTF 1.8 as those of COUNT hosts.

Each copy has its own host name, boot and UUIDs, and a clock that is a little later.
"""
import re
import struct
import sys
import uuid
from pathlib import Path

METADATA_HEADER = 37
LATER_NS = 1009


def text_of(metadata: bytes) -> str:
    """Takes the text out of LTTng's packets, which 2.16 no longer makes."""
    if metadata.startswith(b"/* CTF"):
        return metadata.decode()
    text = b""
    while metadata:
        content, size = struct.unpack_from("=II", metadata, 24)
        text += metadata[METADATA_HEADER : content // 8]
        metadata = metadata[size // 8 :]
    return "/* CTF 1.8 */\n" + text.decode()


def clone_trace(trace: Path, targets: list[Path]) -> None:
    text = text_of((trace / "metadata").read_bytes())
    own, boot = (uuid.UUID(found) for found in re.findall(r'uuid = "(.*)"', text)[:2])
    offset = int(re.findall(r"\toffset = (\d+)", text)[0])
    host = re.findall(r'hostname = ".*"', text)[0]
    files = {
        path.relative_to(trace): path.read_bytes()
        for path in trace.rglob("*")
        if path.is_file() and path.name != "metadata"
    }
    for number, target in enumerate(targets):
        new = uuid.uuid5(own, str(number))
        (target / "index").mkdir(parents=True)
        (target / "metadata").write_text(
            text.replace(str(own), str(new))
            .replace(str(boot), str(uuid.uuid5(boot, str(number))))
            .replace(f"\toffset = {offset}", f"\toffset = {offset + number * LATER_NS}")
            .replace(host, f'hostname = "node{number}"')
        )
        for name, data in files.items():
            (target / name).write_bytes(data.replace(own.bytes, new.bytes))


def main() -> None:
    source, count, folder = Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    for metadata in source.rglob("metadata"):
        below = metadata.parent.relative_to(source)
        clone_trace(metadata.parent, [folder / f"node{n}" / below for n in range(count)])


if __name__ == "__main__":
    main()
