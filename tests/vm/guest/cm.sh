# shellcheck shell=bash
# Stock programs of rdma_cm in one recording. Nothing is preloaded: libibverbs loads the tracer as a
# driver, from inside librdmacm's first call.
source "$(dirname "$0")/../guest.sh"

cm_listens() { rdma resource show cm_id | grep -q "LISTEN.*:$1 "; }

programs() {
	unset LD_PRELOAD
	export RDMAV_DRIVERS=${LOADER%-rdmav*}
	rping -c -a "$RXE_IP" -p 7001 -C 1 &
	rping -c -a 198.51.100.1 -p 7002 -C 1 &
	cm-hazards verbs-first &
	rping -s -a "$RXE_IP" -p 7003 -C 3 &
	cm-hazards refuses &
	wait_for cm_listens 7003
	rping -c -a "$RXE_IP" -p 7003 -C 3 &
	wait_for cm_listens 7004
	rping -c -a "$RXE_IP" -p 7004 -C 1 &
	wait
}
export -f programs cm_listens wait_for fail
export LOADER

ibvtrace record -q --buffers 1M --read-every 0.05 --metadata-every 3600 -o trace -- bash -c programs
cp -r trace "$OUT"
