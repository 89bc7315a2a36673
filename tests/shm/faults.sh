# shellcheck shell=bash
# Each mistake of faults.c ends as it does on an adapter that follows the specification.
source "$(dirname "$0")/../lib.sh"

flushed=5,5,5,5,5
declare -A expected=(
	[healthy]="ok=19 wc=$flushed state=6 | ok=10 state=6"
	[rkey-stale]="ok=3 wc=$flushed async=3 state=6 | ok=4 wc=10,5,5,5 state=6"
	[rkey-access]="ok=3 wc=$flushed async=3 state=6 | ok=4 wc=10,5,5,5 state=6"
	[rkey-range]="ok=3 wc=$flushed async=3 state=6 | ok=4 wc=10,5,5,5 state=6"
	[atomic-access]="ok=3 wc=$flushed async=3 state=6 | ok=4 wc=10,5,5,5 state=6"
	[lkey-wrong-pd]="ok=3 state=3 | ok=3 wc=4,5,5,5 state=6"
	[lkey-range]="ok=3 state=3 | ok=3 wc=4,5,5,5 state=6"
	[recv-too-small]="ok=3 wc=1,5,5,5,5 state=6 | ok=3 wc=9,5,5,5 state=6"
	[ud-recv-too-small]="ok=3 wc=1,5,5,5,5 state=6 | ok=7 state=3"
	[rnr-exhausted]="ok=3 state=3 | ok=3 wc=13,5,5,5 state=6"
	[rnr-stall]="ok=7 state=3 | ms=(49[1-9]|[5-9][0-9]{2}|[0-9]{4,}) ok=7 state=3"
	[psn-mismatch]="ok=0 state=3 | ok=0 wc=12,5,5,5 state=6"
	[psn-behind]="ok=0 state=3 | ok=0 wc=12,5,5,5 state=6"
	[wrong-dest-qpn]="ok=0 state=3 | ok=0 wc=12,5,5,5 state=6"
	[mtu-mismatch]="ok=3 wc=$flushed async=2 state=6 | ok=3 wc=9,5,5,5 state=6"
	[mtu-mismatch-write]="ok=3 wc=$flushed async=2 state=6 | ok=3 wc=9,5,5,5 state=6"
	[peer-not-ready]="ok=0 state=1 | ok=0 wc=12,5,5,5 state=6"
	[peer-gone]="ok=3 state=3 | ok=3 wc=12,5,5,5 state=6"
	[sq-full]="ok=3 state=3 | post=12 errno=0 bad=1 ok=3 state=3"
	[sq-unsignalled]="ok=3 state=3 | post=12 errno=0 bad=0 posted=16 depth=16 ok=3 state=3"
	[inline-too-big]="ok=4 state=3 | post=22 errno=0 bad=0 ok=4 state=3"
	# The send may come while the server is still in RTR, which raises IBV_EVENT_COMM_EST.
	[post-before-rts]="ok=1( async=4)? state=3 | post=22 errno=0 bad=0 ok=1 state=3"
	[cq-overrun]="ok=3 state=3 | posted=7 cqe=4 poll=-75 ok=7 async=0,1 state=6"
	[memlock]="ok=3 state=3 | reg=null errno=12 ok=3 state=3"
	[rd-atomic]="ok=0 state=3 | modify=22 errno=22 to=3 ok=0 state=2"
	[rd-atomic-zero]="ok=3 state=3 | pending=4 ok=3 state=3"
	[wrong-gid]="ok=0 state=3 | ok=0 wc=12,5,5,5 state=6"
)

# They mostly sleep.
# shellcheck disable=SC2016
faults --list | xargs -P 6 -n 1 sh -c 'ibvtrace run --shm -- faults shm0 0 "$0" >"$0"'
for scenario in $(faults --list); do
	expect_match "$scenario" "^server: ${expected[$scenario]% | *}\$"
	expect_match "$scenario" "^client: ${expected[$scenario]#* | }\$"
done
