# Completion for dwell. Commands, options and choices are read from the program's own help.
# shellcheck shell=bash disable=SC2207

_dwell_offer() {
	COMPREPLY=($(compgen -W "$1" -- "$cur"))
}

# Takes the name of an option's value, and its help, which may be a list such as "a, b or c".
_dwell_value() {
	local list=${2// (default)/} choices='^([a-z0-9_-]+, )*[a-z0-9_-]+ or [a-z0-9_-]+$'

	case $1 in
	FILE) _filedir ;;
	DIR) _filedir -d ;;
	PID) _pids ;;
	*) [[ ! $list =~ $choices ]] || { list=${list/ or / } && _dwell_offer "${list//,/}"; } ;;
	esac
}

_dwell() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split program=$1
	_init_completion -s || return
	__expand_tilde_by_ref program

	if ((cword == 1)) || [[ $cword == 2 && $prev == help ]]; then
		_dwell_offer "$("$program" --help 2>/dev/null | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')"
		[[ $cur != -* ]] || _dwell_offer '--help --version'
		return
	fi

	local help line name options=--help i
	local option='^  (-[[:alpha:]],|   ) (--[a-z0-9-]+) ([A-Z][A-Z0-9_,:=]*)? *(.*)'
	local -A values=() texts=()
	help=$("$program" "${words[1]}" --help 2>/dev/null) || return
	while IFS= read -r line; do
		[[ $line =~ $option ]] || continue
		options+=" ${BASH_REMATCH[2]}"
		for name in ${BASH_REMATCH[1]%,} "${BASH_REMATCH[2]}"; do
			values[$name]=${BASH_REMATCH[3]} texts[$name]=${BASH_REMATCH[4]}
		done
	done <<<"$help"

	local usage=${help%%$'\n'*}
	if [[ $usage == *COMMAND* ]]; then
		for ((i = 2; i < COMP_CWORD; i++)); do
			[[ ${COMP_WORDS[i]} != -- ]] || { _command_offset $((i + 1)) && return; }
		done
	fi
	if [[ $prev == -* && ${values[$prev]-} ]]; then
		_dwell_value "${values[$prev]}" "${texts[$prev]}"
	elif [[ $cur != -* && $usage =~ SOURCE|FILE ]]; then
		_filedir
	else
		_dwell_offer "$options"
	fi
}

complete -F _dwell dwell
