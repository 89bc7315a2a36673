#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Rewrites the JSON Lines of a job as if each rank had been recorded on a host of its own.

Neighbouring hosts' clocks are 5 s apart, and drift apart by 50 ppm.
"""
import argparse
import json
import sys

OFFSET_NS = 5 * 10**9
DRIFT = 50e-6

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--without", type=int, metavar="RANK", help="leave this rank's trace out")
without = parser.parse_args().without

events = [json.loads(line) for line in sys.stdin]
ranks = {e["pid"]: e["fields"]["rank"] for e in events if e["event"] == "state_process"}
for event in events:
    pid = event.get("fields", {}).get("process", event["pid"])
    # What the recorder says of the whole job, each host's recorder would say.
    owners = [ranks[pid]] if pid in ranks else ranks.values() if event["event"] == "job_signal" else []
    for rank in owners:
        if rank == without:
            continue
        wrong = rank % 3
        time = int(event["elapsed_ns"] * (1 + wrong * DRIFT)) + (1 + wrong) * OFFSET_NS
        moved = {key: value for key, value in event.items() if key != "time"}
        print(json.dumps({**moved, "host": f"node{rank}", "elapsed_ns": time}))
