# bash completion for ibvtrace. Commands and options come from its own --help.
# shellcheck shell=bash

_ibvtrace() {
	local current=${COMP_WORDS[COMP_CWORD]} words='' i

	for ((i = 2; i < COMP_CWORD; i++)); do
		if [ "${COMP_WORDS[i]}" = -- ]; then
			! declare -F _command_offset >/dev/null || _command_offset $((i + 1))
			return
		fi
	done

	if [ "$COMP_CWORD" = 1 ]; then
		words="$("$1" --help | awk '/^  [a-z]/ { print $1 }') --help --version"
	elif [ "$3" = --detail ]; then
		words='control full packed'
	elif [ "$3" = --format ]; then
		words='perfetto csv jsonl ctf'
	elif [[ $current == -* ]]; then
		words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z_-]+' | sort -u)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _ibvtrace ibvtrace
