# shellcheck shell=bash
# Records mistakes that are made on connections of rdma_cm. Those of faults.c come from faults.sh.
source "$(dirname "$0")/../../lib.sh"

# The emulated CPU may need more than the 3 s that a program gives the daemon by default.
export LTTNG_UST_REGISTER_TIMEOUT=60000

lttng-sessiond --daemonize --no-kernel
for scenario in healthy rkey-stale recv-too-small rnr-exhausted peer-gone; do
	ibvtrace record -q --buffers 1M --read-every 0.05 --metadata-every 3600 -o "$scenario" -- cm-faults "$RXE_IP" "$scenario"
done
cp -r . "$OUT"
