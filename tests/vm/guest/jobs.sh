# shellcheck shell=bash
# Records a job that hangs and one that loses a rank, side by side.
source "$(dirname "$0")/../guest.sh"

export RANKS=3 STEPS=6 COMPUTE_MS=5 REST_US=20000 GRACE_MS=4000 LIMIT=200
ibvtrace record -q --buffers 1M --read-every 0.05 --metadata-every 3600 -o trace -- bash -c '
	JOB=hang CULPRIT=1 job rxe0 1 &
	JOB=killed CULPRIT=2 PATTERN=tree WAIT=sleep job rxe0 1
	wait'
cp -r trace "$OUT"
