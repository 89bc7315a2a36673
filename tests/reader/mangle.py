#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""mangle.py SEED FILE: damage a file in one of several ways, the same for the same seed."""
import random
import sys

chance = random.Random(int(sys.argv[1]))
with open(sys.argv[2], "rb") as file:
    data = bytearray(file.read())

# Half of the time near the start of a page, where packets' headers are.
at = chance.randrange(len(data))
if chance.random() < 0.5:
    at = min(at // 4096 * 4096 + chance.randrange(100), len(data) - 1)
length = min(chance.choice([1, 1, 8, 200, 5000]), len(data) - at)

way = chance.randrange(5)
if way == 0:
    del data[at:]
elif way == 1:
    del data[at : at + length]
elif way == 2:
    data[at : at + length] = chance.choice([b"\0", b"\xff"]) * length
else:
    data[at : at + length] = chance.randbytes(length)

with open(sys.argv[2], "wb") as file:
    file.write(data)
