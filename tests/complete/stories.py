# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
"""What the reader and the rules make of tallies and the recorder's marks, in made-up runs."""
import json
import subprocess
import tempfile
import unittest
from typing import Any

from mktrace import write_trace
from story import MS, SECOND, End, Json, Pair

KILLED = 9


class Recorded(Pair):
    """A recording that has had both processes from their start."""

    def setUp(self) -> None:
        super().setUp()
        setup, self.lines = self.lines, []
        self.now -= SECOND
        self.sample("recording_begin", requests=1)
        for end in self.a, self.b:
            self.sample("process_begin", process=end.pid, from_start=1)
            self.tally(end, "START", series=0)
        self.lines += setup
        self.wait(2 * SECOND)
        self.status = 0

    def report(self, *options: str) -> Json:
        with tempfile.TemporaryDirectory() as folder:
            write_trace(folder + "/t", self.lines)
            run = subprocess.run(["ibvtrace", "report", "--json", folder + "/t"],
                                 stdout=subprocess.PIPE, check=False)
            if self.status:
                export = ["ibvtrace", "export", "--format", "csv", "-o", folder + "/csv", folder + "/t"]
                self.assertEqual(subprocess.run(export, check=False).returncode, self.status)
        self.assertEqual(run.returncode, self.status)
        result: Json = json.loads(run.stdout)
        return result

    def tally(self, end: End, reason: str = "PERIOD", lacking: int = 0, **fields: Any) -> None:
        """Counts what the process has written, and `lacking` requests more."""
        events = [line["event"] for line in self.lines if line["pid"] == end.pid]
        data = sum(event in ("post_send", "post_recv", "completion") for event in events)
        end("tally", **{"dev": "", "reason": reason, "series": 1, "next_ms": 250, "requests": 1,
                        "data": data + lacking,
                        "other": len(events) - data - events.count("tally"), **fields})

    def finish(self, *ends: End) -> None:
        for end in ends:
            self.tally(end, "EXIT")
        self.sample("recording_end")

    def verdict(self, *patterns: str) -> list[Any]:
        report = self.expect(*patterns)
        return [report[key] for key in ("complete", "verified", "missing_events", "lost_events")]

    def work(self) -> None:
        self.connect()
        self.exchange()
        self.tally(self.a)
        self.tally(self.b)

    def test_whole(self) -> None:
        self.work()
        self.finish(self.a, self.b)
        self.assertEqual(self.verdict(), [True, True, 0, 0])

    def test_fewer_events_than_the_tallies_say(self) -> None:
        self.connect()
        self.tally(self.a, lacking=2000)
        self.time_out()
        self.tally(self.a, "EXIT", lacking=2001)
        self.finish(self.b)
        self.status = 3
        self.assertEqual(self.verdict("error connection-lost likely",
                                      "warning missing-events: at least 2001 events missing"),
                         [False, False, 2001, 0])

    def test_refusals_that_lttng_did_not_report(self) -> None:
        self.work()
        self.tally(self.a, refused_data=30)
        self.tally(self.a, "EXIT", refused_data=70, dropped=5)
        self.finish(self.b)
        self.assertEqual(self.verdict("warning lost-events: 75 events lost"), [True, True, 0, 75])

    def test_counts_of_a_series_whose_start_is_not_there(self) -> None:
        self.work()
        self.tally(self.a, "EXIT", lacking=500, series=7)
        self.finish(self.b)
        self.assertEqual(self.verdict(), [True, False, 0, 0])

    def test_recording_without_an_end(self) -> None:
        self.work()
        self.tally(self.b, "EXIT")
        self.status = 3
        report = self.expect("warning missing-events: ", "warning missing-events: ")
        self.assertEqual({finding["pid"] for finding in report["findings"]}, {None, self.a.pid})

    def test_expected_process_that_left_nothing(self) -> None:
        self.work()
        self.sample("process_begin", process=95, from_start=1)
        self.sample("process_end", process=95)
        self.finish(self.a, self.b)
        self.status = 3
        self.expect("warning missing-events: none of its events")

    def test_program_that_left_nothing_before_it_called_exec(self) -> None:
        self.work()
        for _ in range(2):
            self.sample("process_begin", process=95, from_start=1)
        for reason, series in ("START", 0), ("EXIT", 1):
            self.add("a", 95, "tally", dev="", reason=reason, series=series, requests=1)
        self.add("a", 95, "process_exit", dev="")
        self.finish(self.a, self.b)
        self.status = 3
        self.expect("warning missing-events: some of its events")

    def test_two_recordings_of_the_same_processes(self) -> None:
        self.work()
        self.finish(self.a, self.b)
        with tempfile.TemporaryDirectory() as folder:
            for name, later in ("inner", 0), ("outer", 100):
                write_trace(f"{folder}/{name}",
                            ({**line, "elapsed_ns": line["elapsed_ns"] + later} for line in self.lines))
            report = json.loads(subprocess.check_output(["ibvtrace", "report", "--json", folder]))
        self.assertEqual((report["complete"], report["missing_events"]), (True, 0))

    def test_process_that_joins_late(self) -> None:
        self.work()
        self.sample("process_begin", process=95, from_start=1)
        self.wait(5 * SECOND)
        for reason, series in ("JOIN", 0), ("EXIT", 1):
            self.add("a", 95, "tally", dev="", reason=reason, series=series, requests=1)
        self.add("a", 95, "process_exit", dev="")
        self.finish(self.a, self.b)
        self.status = 3
        self.expect("warning missing-events: some of its events .* span of 5")

    def test_requests_that_were_never_enabled_bring_no_advice_about_ucx(self) -> None:
        self.connect()
        for end in self.a, self.b:
            self.tally(end, "EXIT", requests=0)
        self.finish()
        self.status = 3
        self.assertEqual({f["rule"] for f in self.report()["findings"]}, {"missing-events"})

    def test_process_that_lives_on_unrecorded_is_not_accused(self) -> None:
        self.connect()
        self.tally(self.b)
        self.wait(SECOND)
        self.time_out()
        self.wait(20 * SECOND)
        self.sample("process_end", process=self.b.pid, status=0)
        self.finish(self.a)
        self.status = 3
        self.expect("error never-reached.*Find out whether the peer was still running",
                    "warning missing-events")

    def test_end_of_a_recording(self) -> None:
        for stopped, answers, verdict in ((0, True, [True, True]), (1, False, [True, False]),
                                          (0, False, [False, False])):
            with self.subTest(stopped=stopped, answers=answers):
                self.setUp()
                self.work()
                self.wait(3 * SECOND)
                self.sample("process_alive", process=self.b.pid, stopped=stopped)
                if answers:
                    self.tally(self.b, "DUMP")
                self.wait(11 * SECOND)
                self.finish(self.a)
                found = [] if verdict[0] else ["info unconfirmed-events: "]
                self.assertEqual(self.verdict(*found)[:2], verdict)

    def lose_the_peer(self, noticed_after: int, late_ns: int) -> None:
        self.work()
        self.time_out()
        self.wait(noticed_after)
        self.sample("process_end", process=self.b.pid, status=KILLED, late_ns=late_ns)
        self.finish(self.a)

    def test_end_that_is_written_late(self) -> None:
        self.lose_the_peer(6 * SECOND, 6 * SECOND + 540 * MS)
        self.expect("error peer-gone: .*killed by signal 9", "info unconfirmed-events: ")

    def test_end_that_is_noticed_late(self) -> None:
        self.lose_the_peer(6 * SECOND, 0)
        self.expect("error peer-gone likely: .*killed by signal 9 .SIGKILL.. Its last sign of life",
                    "info unconfirmed-events: ")

    def test_peer_that_is_killed_because_of_the_error(self) -> None:
        self.work()
        self.tally(self.b, next_ms=1000)
        self.time_out()
        self.wait(100 * MS)
        self.sample("process_end", process=self.b.pid, status=KILLED)
        self.finish(self.a)
        self.expect("error connection-lost: .*Check the links", "info unconfirmed-events: ")


if __name__ == "__main__":
    unittest.main()
