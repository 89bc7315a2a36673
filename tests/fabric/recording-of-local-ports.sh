#!/bin/bash
# record --counters samples sysfs before and after the command, however long the interval.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
need babeltrace2 lttng-sessiond
# shellcheck source=sysfs.sh
. "$TESTS/fabric/sysfs.sh"
lttng-sessiond -d --no-kernel

export -f put
export TMP IB ROCE
# shellcheck disable=SC2016
expect_status 0 ibvtrace record -o trace --counters 1h -- bash -c '
	put "$IB/ports/1" counters/port_rcv_errors=4 counters/link_downed=1 "rate=2.5 Gb/sec (1X SDR)"
	put "$ROCE/ports/1" hw_counters/np_cnp_sent=50 "state=1: DOWN"'
babeltrace2 trace >events

expect_match events 'dev = "mlx5_0", guid = 0x2C90300000010, value = 4, delta = 4, interval_ns = [1-9].* lid = 26, port = 1, .*name = "node7 HCA-1", counter = "PortRcvErrors"'
expect_match events 'dev = "mlx5_1",.* value = 50, delta = 8,.* name = "mlx5_1", counter = "np_cnp_sent"'
# It fell from 3, so someone reset it.
expect_match events 'value = 1, delta = 1,.* counter = "LinkDownedCounter"'
expect_match events 'value = 65535, .* saturated = 1,.* counter = "SymbolErrorCounter"'
expect_eq "samples of a counter that did not change" 1 "$(grep -c SymbolErrorCounter events)"
expect_eq "samples of a traffic counter" 2 "$(grep -c PortXmitData events)"
expect_match events 'link_change.*dev = "mlx5_0".* kind = "rate", before = "4xHDR", after = "1xSDR"'
expect_match events 'link_change.*dev = "mlx5_1".* kind = "down"'

# Having no port to sample does not fail the recording.
SYSFS_PATH=$TMP/none expect_status 0 ibvtrace record -o other --counters 1 --routes -- true
expect_match err 'no RDMA port whose counters could be sampled'
