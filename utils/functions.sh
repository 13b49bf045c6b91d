# shellcheck shell=bash
# What every script shares. path.sh sources it.

die() {
  echo "${0##*/}: error: $*" >&2
  exit 1
}

# Prints the comment at the top of the running script, then its block of options as it stands,
# so that the help cannot drift from the defaults.
usage() {
  sed -n '/^# shellcheck/d; 2,/^[^#]/ s/^# \{0,1\}//p' "$0"
  awk '/^# Options/ { on = 1; print "\nOptions, with their defaults:"; next }
       on && !/^[a-z0-9_]+=/ { exit }
       on { name = $0; sub(/=.*/, "", name); gsub(/_/, "-", name)
            print "  --" name " " substr($0, length(name) + 2) }' "$0"
  if [ -n "${uses:-}" ]; then
    printf '\nSettings, with their defaults:\n'
    grep -E "^--(${uses// /|})=" "$UNITVOX_ROOT/conf/default.conf" | sed 's/^/  /'
  fi
}

help_if_asked() {
  local word
  for word in "$@"; do
    case $word in -h | --help) usage && exit 0 ;; esac
  done
}

# Chooses the Python, and on first use makes it. The variable `extra` may name one of pyproject.toml.
need_python() {
  if [ -z "${UNITVOX_PYTHON:-}" ]; then
    "$UNITVOX_ROOT/utils/make_env.sh" ${extra:+"$extra"}
    UNITVOX_PYTHON=$UNITVOX_ROOT/.venv/bin/python made_python=true
  fi
  export UNITVOX_PYTHON
  # An installed package has no steps/libs: its Python finds it anyway.
  local libs=$UNITVOX_ROOT/steps/libs
  [[ ${PYTHONPATH:-}: == "$libs":* ]] || export PYTHONPATH=$libs${PYTHONPATH:+:$PYTHONPATH}
  # glibc would hand each freed array back to the kernel, and fault its pages in anew for the next.
  export MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=134217728
}

# Adds an extra of pyproject.toml, if it was this script's need_python that chose .venv.
need_extra() {
  [ -z "${made_python:-}" ] || "$UNITVOX_ROOT/utils/make_env.sh" "$1"
}

has_forks() {
  [ -n "${UNITVOX_FORKS:-}" ] && [ -S "$UNITVOX_FORKS/socket" ]
}

# Sets `launch` to the words that run the given module. Under run.sh, the commands of steps are
# forks of one Python: see steps/libs/unitvox/cli/forks.
choose_launch() {
  need_python
  launch=("$UNITVOX_PYTHON" -P -m)
  if [[ $1 =~ ^unitvox\.cli\.(main|step|experiment)$ ]] && has_forks; then
    launch=("$UNITVOX_PYTHON" -I -S -X utf8 "$UNITVOX_FORKS/client.py")
  fi
}

run_python() {
  local launch
  choose_launch "$1"
  "${launch[@]}" "$@"
}

exec_python() {
  local launch
  choose_launch "$1"
  exec "${launch[@]}" "$@"
}

# For a script that takes no settings of the recipe.
refuse_settings() {
  [ -z "${settings[0]:-}" ] || die "unknown option ${settings[0]%%=*}; see --help"
}

# Calls MODULE:FUNCTION of the package.
run_tool() {
  refuse_settings
  run_python unitvox.cli.tools "$@"
}

# The same for a module of benchmarks/, which an installed package lacks.
run_benchmark() {
  [ -d "$UNITVOX_ROOT/benchmarks" ] || die "this needs benchmarks/; run it from a git checkout"
  export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}$UNITVOX_ROOT
  run_tool "benchmarks.$1" "${@:2}"
}

bad_usage() {
  usage >&2
  exit 1
}
