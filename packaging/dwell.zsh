#compdef dwell
# Commands, options and choices are read from the program's own help.

local program=${(Q)words[1]/#\~\//$HOME/} line MATCH MBEGIN MEND
local -a match mbegin mend

if (( CURRENT == 2 )) || [[ $CURRENT == 3 && $words[2] == help ]]; then
	local -a found
	for line in ${(f)"$(_call_program commands ${(q)program} --help)"}; do
		[[ $line =~ '^  ([a-z][a-z-]*) +(.*)' ]] && found+=("$match[1]:$match[2]")
	done
	if [[ $PREFIX == -* ]]; then
		_arguments '(-)--help[list the commands]' '(-)--version[print the version]'
	else
		_describe -t commands command found
	fi
	return
fi

local -a help=(${(f)"$(_call_program options ${(q)program} ${(q)words[2]} --help)"})
local -i dashes=$words[(i)--]
if [[ $help[1] == *COMMAND* ]] && (( dashes < CURRENT )); then
	shift dashes words
	(( CURRENT -= dashes ))
	_normal
	return
fi

local -a specs=('(-)--help[list the options]')
local letter name value text list action repeat
for line in $help; do
	[[ $line =~ '^  (-[[:alpha:]],|   ) (--[a-z0-9-]+) ([A-Z][A-Z0-9_,:=]*)? *(.*)' ]] || continue
	letter=${match[1]//[ ,]} name=$match[2] value=$match[3] text=$match[4]
	list=${text// \(default\)} repeat=${${(M)text:#*repeatable*}:+*} action=' '
	case $value in
	FILE) action=_files ;;
	DIR) action='_files -/' ;;
	PID) action=_pids ;;
	*) [[ $list =~ '^([a-z0-9_-]+, )*[a-z0-9_-]+ or [a-z0-9_-]+$' ]] && action="(${${list/ or / }//,})" ;;
	esac
	text="[${${${text//\\/\\\\}//\]/\\]}//:/\\:}]${value:+:${value//:/\\:}:$action}"
	specs+=("$repeat$name${value:+=}$text" ${letter:+"$repeat$letter${value:++}$text"})
done

[[ $help[1] == *(SOURCE|FILE)* ]] && specs+=('*:recording:_files')
shift words
(( CURRENT-- ))
_arguments -S : $specs
