# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""Compare a trace, as babeltrace2 prints it, with the events that a program says it caused.

    match_events.py [--complete] PROVIDER EXPECTED TRACE DUMP_TRACE

EXPECTED has a line "EVENT FIELD=VALUE..." for each event, in order. A field that it does not name
must be zero or empty, and "*" is any value. The line "default FIELD=VALUE..." gives fields of all
later events. "dump EVENT ..." lines are the last state dump in DUMP_TRACE, in any order.

With --complete, every event that the provider has must occur, and every field must somewhere have
a value that is not zero.
"""
import argparse
import re
import subprocess
import sys

FIELD = re.compile(r'(\w+) = (?:"([^"]*)"|\( (?:"(\w+)"|<unknown>) : container = (\w+) \)|(-?\w+))')
EMPTY = (0, "", "::")
# A dump may come at any time, and these are part of it as well as of open_device.
UNORDERED = ("port", "gid")
# cm.sh checks these.
CM_EVENTS = {"state_cm_id", "call_pending", "call_resumed"}
PROFILER_EVENTS = {"stage", "injected"}
# tests/rules/callers.sh and the scenarios of tests/cases/reports/memory.c test these.
CODE_AND_MEMORY = {"call_site", "code_file", "mr_unmapped", "child_call", "child_lost_page",
                   "buffer_changed"}
# tests/direct and tests/ucx test these.
DIRECT = {"devx_refused", "qp_sample", "sampled_failure"}
# They come by the clock. tests/record/progress.sh tests them.
PROGRESS = {"progress", "cq_progress", "qp_progress", "srq_progress", "cpu_time"}
# For root; on InfiniBand, though not on EFA; and except in packed.sh.
MAY_BE_ZERO = {"uid", "transport", "packed_records"}


def babeltrace(*arguments):
    return subprocess.run(["babeltrace2", *arguments], check=True, text=True,
                          stdout=subprocess.PIPE).stdout


def read_trace(path, provider):
    """Each event's name and fields. A field is the list of ways to write its value."""
    events = []
    for name, rest in re.findall(rf" ibv_{provider}:(\w+): {{ cpu_id = \d+ }}(.*)", babeltrace(path)):
        fields = {}
        for field, string, label, container, number in FIELD.findall(rest):
            if container:
                fields[field] = [int(container, 0), label]
            else:
                fields[field] = [int(number, 0) if number else string]
        fields.pop("pid_ns", None)
        if name in PROGRESS | CODE_AND_MEMORY:
            continue
        if name != "tally":
            events.append((name, fields))
    return events


def parse_value(text):
    try:
        return int(text, 0)
    except ValueError:
        return text


def read_expected(path):
    events, dump, defaults = [], [], {}
    for line in open(path):
        words = line.split()
        target = dump if words[0] == "dump" else events
        name, *pairs = words[1:] if target is dump else words
        fields = {key: parse_value(value) for key, value in (p.split("=", 1) for p in pairs)}
        if name == "default":
            defaults = fields
        else:
            target.append((name, {**defaults, **fields}))
    return events, dump


def differences(expected, actual):
    (name, wanted), (actual_name, fields) = expected, actual
    if name != actual_name:
        return [f"found {actual_name}"]
    found = [f"no field {key}" for key in wanted if key not in fields]
    for key, values in fields.items():
        if key in wanted:
            good = wanted[key] == "*" or wanted[key] in values
        elif key in ("tid", "caller"):
            # An adopted object was made by no call that the tracer saw.
            good = bool(values[0]) == (wanted.get("duration_ns") != 0)
        elif key == "duration_ns":
            good = 0 < values[0] < 60e9
        else:
            good = values[0] in EMPTY
        if not good:
            found.append(f"{key} is {values}, not {wanted.get(key, 0)}")
    return found


def show(event):
    return event[0] + "".join(f" {key}={value}" for key, value in event[1].items())


def match_in_order(expected, actual):
    for number, (wanted, found) in enumerate(zip(expected, actual)):
        wrong = differences(wanted, found)
        if wrong:
            yield f"event {number}, {show(wanted)}:\n    {'; '.join(wrong)}"
        if wanted[0] != found[0]:
            return
    if len(expected) != len(actual):
        yield f"expected {len(expected)} events, found {len(actual)}"


def match_any_order(expected, actual):
    left = list(actual)
    for wanted in expected:
        candidates = [event for event in left if event[0] == wanted[0]]
        if not candidates:
            yield f"missing: {show(wanted)}"
            continue
        best = min(candidates, key=lambda event: len(differences(wanted, event)))
        left.remove(best)
        if differences(wanted, best):
            yield f"{show(wanted)}:\n    {'; '.join(differences(wanted, best))}"
    for event in left:
        yield f"unexpected: {show(event)}"


def last_dump(events):
    names = [name for name, _ in events]
    end = len(names) - names[::-1].index("state_end")
    start = end - 1 - names[:end][::-1].index("state_process")
    return [e for e in events[start:end] if e[0].startswith("state_") or e[0] in UNORDERED]


def check_complete(trace, provider, events):
    listing = babeltrace("-c", "sink.text.details", "--params=with-data=no", trace)
    declared = set(re.findall(rf"Event class `ibv_{provider}:(\w+)`", listing))
    for name in declared - PROGRESS - CODE_AND_MEMORY - CM_EVENTS - DIRECT - PROFILER_EVENTS - {"tally"} - {name for name, _ in events}:
        yield f"no test for the event {name}"
    fields = [item for _, event in events for item in event.items()]
    used = {key for key, values in fields if values[0] not in EMPTY}
    for key in {key for key, _ in fields} - used - MAY_BE_ZERO:
        yield f"the field {key} is always zero"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--complete", action="store_true")
    for name in "provider", "expected", "trace", "dump_trace":
        parser.add_argument(name)
    args = parser.parse_args()

    expected, expected_dump = read_expected(args.expected)
    events = read_trace(args.trace, args.provider)
    dump = last_dump(read_trace(args.dump_trace, args.provider))
    ordered = [e for e in events if not e[0].startswith("state_") and e[0] not in UNORDERED]
    problems = [*match_in_order(expected, ordered), *match_any_order(expected_dump, dump)]
    if args.complete:
        problems += check_complete(args.trace, args.provider, events + dump)
    print("\n".join(problems) or f"{args.provider}: {len(ordered) + len(dump)} events match")
    sys.exit(bool(problems))


main()
