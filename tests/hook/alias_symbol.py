# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""alias_symbol.py LIBRARY COPY NAME OTHER: in the copy, calls to NAME go to OTHER."""
import re
import subprocess
import sys

library, copy, name, other = sys.argv[1:]
listing = subprocess.run(["readelf", "-WS", "--dyn-syms", library], check=True, text=True,
                         stdout=subprocess.PIPE).stdout
table = int(re.search(r"DYNSYM +\w+ (\w+)", listing)[1], 16)


def value_of(symbol):
    """Where its address is, in a 64-bit ELF file."""
    start = table + 24 * int(re.search(rf"(\d+): .* {symbol}@@", listing)[1]) + 8
    return slice(start, start + 8)


image = bytearray(open(library, "rb").read())
image[value_of(name)] = image[value_of(other)]
open(copy, "wb").write(image)
