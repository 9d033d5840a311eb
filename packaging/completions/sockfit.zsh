#compdef sockfit

# Fills the caller's variables for the verb $1.
_sockfit_tables() {
	# begin generated zsh (make generate)
	verbs=(
		'fields:List every field of the records, with its unit and meaning'
	)
	case $1 in
	fields)
		operand='' takes_command=no
		specs+=(
			'--markdown[Print Markdown tables]'
		) ;;
	esac
	# end generated
}

# Running services, and paths below the cgroup2 mount.
_sockfit_targets() {
	local mount=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)
	local -a services=($mount/system.slice/*.service(N/:t))
	_alternative 'services:service:compadd -a services' \
		"cgroups:cgroup:_path_files -/ -W ${(q)mount}"
}

_sockfit() {
	local operand takes_command=no dashes
	local -a verbs specs=('(- *)'{-h,--help}'[List the options]')
	_sockfit_tables $words[2]

	if ((CURRENT == 2)); then
		_describe command verbs
		return
	fi
	dashes=${words[(i)--]}
	if [[ $takes_command == yes ]] && ((dashes < CURRENT)); then
		shift $dashes words
		((CURRENT -= dashes))
		_normal
		return
	fi
	case $operand in
	target) specs+=('1:target:_sockfit_targets') ;;
	file) specs+=('1:file:_files') ;;
	esac
	shift words
	((CURRENT--))
	_arguments -s : $specs
}

_sockfit "$@"
