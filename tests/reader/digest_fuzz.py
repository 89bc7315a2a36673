#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""digest_fuzz.py FOLDER...: nonsense under a right checksum neither crashes a command nor hangs it.

Each folder has one job's digests. ROUNDS says how many changed copies are tried, and SEED the first.
"""
import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

from digest_file import Cursor, Digest, numbers, sized

EXTREMES = [0, 1, 2, 63, 64, 255, *(2**bits - less for bits in (16, 31, 32, 56, 62, 63, 64) for less in (1, 2)),
            2**31, 2**32, 2**63]
IDENTITY = "nnnnnnn"
COMMANDS = [["report", "--all", "--html", "page.html"], ["report", "--json"], ["diff", "--all"]]


def change(random: Random, content: bytes, chance: float) -> bytes:
    """Replaces some of its numbers. Text counts as numbers too."""
    values, out = Cursor(content), []
    while values:
        value = values.number()
        if random.random() < chance:
            value = random.choice([random.choice(EXTREMES), random.getrandbits(random.randint(1, 64)),
                                   value ^ 1 << random.randrange(8), 0])
        out.append(value)
    return numbers(*out)


def change_summary(random: Random, content: Cursor, chance: float) -> bytes:
    out = b""
    while content:
        out += content.text() + sized(change(random, content.sized(), random.choice([0, chance])))
    return out


def change_flows(random: Random, content: Cursor, chance: float) -> bytes:
    out = change(random, content.skip("n"), chance) + sized(change(random, content.sized(), chance))
    while content:
        out += content.skip("nnn")  # these jobs have no datagrams, whose flows have an address here
        out += change(random, content.skip("nnnn"), chance)
        out += sized(change(random, content.sized(), chance)) + sized(change(random, content.sized(), chance))
    return out


def change_section(random: Random, name: bytes, section: Cursor, chance: float) -> bytes:
    """Keeps the sizes right, so that the changes reach what is inside."""
    is_summary = name == b"summary\0"
    out = section.skip("n")
    for _ in range(2 * is_summary):
        out += sized(change(random, section.sized(), chance / 4))
    while section:
        out += change(random, section.skip(IDENTITY), chance / 4)
        out += sized((change_summary if is_summary else change_flows)(random, Cursor(section.sized()), chance))
    return out


def change_digest(random: Random, digest: Digest) -> None:
    chance = random.choice([0.003, 0.03, 0.3])
    part = random.choice(["carried"] * 4 + ["sections", "blocks", "blocks", "directory"])
    for name, content in digest.sections.items():
        if part == "carried":
            digest.sections[name] = change_section(random, name, Cursor(content), chance)
        elif part == "sections":
            digest.sections[name] = change(random, content, chance / 10)
    for host in digest.hosts:
        if part == "directory":
            host.description = change(random, host.description, chance / 10)
        for block in host.blocks:
            if part == "blocks":
                block.content = change(random, block.content, chance / 30)
            if part == "directory" and random.random() < chance:
                block.wait = random.choice(EXTREMES)
    if part == "directory":
        digest.entries = [(name, change(random, entry, chance / (30 if name == b"type\0" else 1)))
                          for name, entry in digest.entries]


def try_round(seed: int, jobs: list[str]) -> bool:
    random = Random(seed)
    job, command = random.choice(jobs), random.choice(COMMANDS)
    folder = Path(f"changed-{seed}")
    folder.mkdir()
    for path in sorted(Path(job).iterdir()):
        digest = Digest(path.read_bytes())
        change_digest(random, digest)
        (folder / path.name).write_bytes(bytes(digest))
    words = ["ibvtrace", *command, *[job] * (command[0] == "diff"), str(folder)]
    done = subprocess.run(words, capture_output=True, timeout=120, check=False)
    alarms = b"decoder died", b"out of memory", b"Sanitizer", b"runtime error"
    if done.returncode not in (0, 2, 3) or any(alarm in done.stderr for alarm in alarms):
        print(f"{' '.join(words)}: status {done.returncode}\n{done.stderr.decode(errors='replace')[:3000]}", flush=True)
        return False
    shutil.rmtree(folder)
    return True


if __name__ == "__main__":
    first, rounds = int(os.environ.get("SEED", 0)), int(os.environ.get("ROUNDS", 24))
    sys.exit(not all([try_round(seed, sys.argv[1:]) for seed in range(first, first + rounds)]))
