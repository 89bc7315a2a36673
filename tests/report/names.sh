#!/bin/bash
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# Host, process, device, stage and switch names stay text. page.sh does the same for the page.
. "$(dirname "$0")/common.sh"

scenario hostile trace
ibvtrace report --all trace >text
ibvtrace report --json trace >r.json
ibvtrace export --format perfetto -o perfetto.json trace

python3 - <<'END'
import json, os, sys
sys.path.insert(0, os.environ["TESTS"] + "/report")
from scenarios import HOSTILE

text = open("text", encoding="utf-8").read()
spelt = HOSTILE.translate({0x1b: r"\x1b", 10: r"\x0a", 0x9b: r"\xc2\x9b", 0x202e: r"\xe2\x80\xae"})
assert all(letter + spelt in text for letter in "hcdsw"), text
assert "\u202e" not in text
for name in "text", "r.json", "perfetto.json":
    assert not {"\x1b", "\x9b"} & set(open(name, encoding="utf-8").read()), name

report = json.load(open("r.json"))
finding = report["findings"][0]
process = next(p for p in report["processes"] if p["pid"] == 71)
assert [finding["host"], process["name"], finding["device"], report["stages"][0]["name"],
        report["port_counters"][0]["name"]] == [letter + HOSTILE for letter in "hcdsw"]

events = json.load(open("perfetto.json"))["traceEvents"]
names = "".join(event["args"]["name"] if event["ph"] == "M" else event["name"] for event in events)
assert all(letter + HOSTILE in names for letter in "hcdsw")
END
