# shellcheck shell=bash
# A healthy NCCL rank has no finding, although its dma-buf probe fails.
source "$(dirname "$0")/../lib.sh"
need jq

lttng-sessiond --daemonize --no-kernel
for mode in probe traffic; do
	ibvtrace record -q --shm -o $mode -- nccl-calls $mode
	ibvtrace export --format jsonl -o events $mode
	expect_eq "failed probes" 2 "$(jq -s 'map(select(.event == "reg_mr" and .fields.ret != 0)) | length' events)"
	expect_status 0 ibvtrace report --json $mode
	expect_json out .findings '[]'
	rm events
done
