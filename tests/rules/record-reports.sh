# shellcheck shell=bash
# Sourced after lib.sh by the tests that record the scenarios of tests/cases/reports. Starting and
# ending a recording is what takes time, so all scenarios run side by side in one, each with its
# mistake and without. judge_reports.py cuts them apart again.
#
# ONLY='NAME...' chooses scenarios; by default they are all those that have expectations.
# AT_ONCE limits the runs under way. With FIX_ONLY=FLAG, only scenarios with that flag of
# `reports --list` are also run without their mistake.

# Prints the chosen scenarios' lines of `reports --list`.
chosen_scenarios() {
	local names=${ONLY:-$(sed -nE 's/^\[([a-z0-9-]+)\]$/\1/p' "$TESTS"/cases/reports/*.ini)}
	# shellcheck disable=SC2086 # a list of words
	reports --list | grep -E "^($(printf '%s\n' $names | paste -sd'|'))( |$)"
}

# run_side_by_side FOLDER DEVICE GID_INDEX: the scenarios in FOLDER/list.
run_side_by_side() {
	local name flags fix ports=0 started=0
	while read -r name flags; do
		for fix in '' 1; do
			local settings=(CASE="$name" FIXED="$fix") device=$2
			[[ -z $fix || $flags = *${FIX_ONLY:-}* ]] || continue
			((++started <= ${AT_ONCE:-40})) || wait -n
			if [[ $flags = *own-port* ]]; then
				device=rxe$((++ports))
				settings+=(RXE_NETDEV="net$ports" RXE_IP="198.18.$ports.1")
			fi
			env "${settings[@]}" reports "$device" "$3" >"$1/$name${fix:+.fixed}.txt" 2>&1 &
		done
	done <"$1/list"
	wait
}
export -f run_side_by_side

# record_batch FOLDER DEVICE GID_INDEX RECORD_OPTION...: the scenarios on standard input.
record_batch() {
	mkdir "$1"
	cat >"$1/list"
	[ -s "$1/list" ] || return 0
	ibvtrace record -q "${@:4}" -o "$1/trace" -- bash -c 'run_side_by_side "$@"' - "${@:1:3}"
}

# record_reports LIST DEVICE GID_INDEX RECORD_OPTION...: into the folders `plain` and `checked`.
record_reports() {
	use_public_copy
	lttng-sessiond --daemonize --no-kernel
	sed '/ check-buffers/d' "$1" | record_batch plain "${@:2}"
	sed '/ check-buffers/!d' "$1" | record_batch checked "${@:2}" --check-buffers
}
