#!/bin/bash
# The example unit is valid, and its command does what the unit says.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
need systemd-analyze
unit=$SOURCE/examples/ibvtrace-ring.service

sed "s|=ibvtrace record|=$BUILD/bin/ibvtrace record|" "$unit" >ring.service
expect_status 0 systemd-analyze verify --man=no --recursive-errors=no ./ring.service
expect_eq "complaints about the unit" '' "$(grep ring.service err || true)"

# A smaller ring than a server's, and otherwise as it stands.
read -ra arguments < <(sed -n "s/^ExecStart=ibvtrace record //p" "$unit" |
	sed "s/512M/$(getconf _NPROCESSORS_CONF)M/")
start_recorder "${arguments[@]}"
LD_PRELOAD=$LOADER mock-traffic -n 10
MAINPID=$RECORDER sh -c "$(sed -n 's/^ExecReload=//p' "$unit")"
wait_for grep -q 'asked for: wrote' log
kill -TERM $RECORDER
expect_exit 0 $RECORDER
ibvtrace report --json ibvtrace-2* >report.json
expect_json report.json '[.qps[].sends.posted] | add' 10
