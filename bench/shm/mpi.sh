# shellcheck shell=bash
# MPI ping-pong over each transport on shm0, beside Open MPI's own shared-memory transport. As in
# run.sh, each run on shm0 lies between two of the other, and the median of the rounds is given.
source "$(dirname "$0")/../../tests/lib.sh"
need mpirun mpi-pingpong python3

ROUNDS=${MPI_ROUNDS:-3}
CPUS=$(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2])')
[[ $CPUS = *' '* ]] || skip "needs two CPUs"
export CPUS OMPI_MCA_mpi_yield_when_idle=0
eval "$(mpirun-shm --settings)"
# shellcheck disable=SC2016 # for each rank's shell
pinned=(bash -c 'cpus=($CPUS); exec taskset -c "${cpus[OMPI_COMM_WORLD_RANK]}" mpi-pingpong "$@"' -)

own() {
	timeout 60 mpirun --allow-run-as-root --oversubscribe --bind-to none -n 2 \
		--mca pml ob1 --mca btl vader,self "${pinned[@]}" "$@"
}

on_shm0() { timeout 60 ibvtrace run --shm -- mpirun-shm "$1" 2 "${pinned[@]}" "${@:2}"; }

# median COLUMN: of the file `rounds`.
median() { cut -d ' ' -f "$1" rounds | sort -g | sed -n "$(((ROUNDS + 1) / 2))p"; }

# compare TRANSPORT BYTES ROUND_TRIPS
compare() {
	local round before shm after
	before=$(own "${@:2}")
	for ((round = 0; round < ROUNDS; round++)); do
		shm=$(on_shm0 "$@")
		after=$(own "${@:2}")
		awk '{ print $2, ($1 + $3) / 2, 2 * $2 / ($1 + $3) }' <<<"$before $shm $after"
		before=$after
	done >rounds
	printf 'MPI ping-pong, %d bytes, us: %s on shm0 %.2f, Open MPI alone %.2f, ratio %.2f\n' \
		"$2" "$1" "$(median 1)" "$(median 2)" "$(median 3)"
}

for transport in ${ONLY:-$(mpirun-shm --list)}; do
	compare "$transport" 8 20200
	compare "$transport" 1048576 303
done
