# shellcheck shell=bash disable=SC2154,SC2034
# How a step resumes. A step sets `dir`, `uses` and `revision`, and puts its work between
# begin_step and end_step. docs/steps.md explains both.

# Ends the script if $dir is up to date. Otherwise it lowers $nj to fit, and sets $cmd to a function
# that sends the unfinished jobs through the runner. The arguments are
#   ROLE=PATH        an input; one with no path is passed over
#   note:NAME=WORD   a file $dir/NAME, by which later steps know what $dir holds
#   writes=PATH      where it writes besides $dir
#   omit:NAME        a part of the output that is not wanted. An output that has it serves too, and
#                    adding it later makes nothing stale
#   jobs:sides       jobs share out the sides; jobs:frames gives each at least 20 minutes of them
begin_step() {
  local word call answer configured
  [[ $dir == /* ]] || dir=$PWD/$dir
  dir=${dir%/}
  call=$(printf '%q ' "$PWD" "$dir" "$uses" "${config:-}" "${settings[@]}" "$@")
  if is_untouched "$call"; then
    answer=false
  else
    for word in "$@"; do
      [[ $word =~ ^[a-z_]+=. && $word != writes=* ]] || continue
      [ -e "${word#*=}" ] || die "${word#*=} does not exist"
      [ ! "${word#*=}" -ef "$dir" ] || die "$dir is an input; choose another output"
    done
    mkdir -p "$dir/.stamp"
    exec 8>>"$dir/.stamp/lock"
    answer=$(run_python unitvox.cli.step begin "$0" "$call" "$dir" "$revision" "$uses" \
      "${config:-}" "${nj:-}" "${settings[@]}" "$@")
  fi
  if [ "$answer" = false ]; then
    [ -n "${UNITVOX_RUN:-}" ] || echo "${0##*/}: $dir is up to date"
    exit 0
  fi
  read -r _ nj attempt configured <<<"$answer"
  cmd=${cmd:-$configured}
  [ -n "$cmd" ] || . "$UNITVOX_ROOT/cmd.sh"
  runner=$cmd cmd=submit_jobs
  need_python
}

# Whether the step was last called in the same way, and no file that it read or wrote has changed.
is_untouched() {
  local today
  [ -f "$dir/.stamp/unchanged" ] || return 1
  today=$(xargs -d '\n' stat -L -c '%i %s %.9Z %n' <"$dir/.stamp/names" 2>/dev/null) || return 1
  [ "$1"$'\n'"$today" = "$(<"$dir/.stamp/unchanged")" ]
}

# The value of one of the step's settings, after begin_step.
setting() {
  run_python unitvox.cli.experiment config "$dir/settings.conf" | sed -n "s/^--$1=//p"
}

# Under run.sh, ends the script if the user has made $dir, which then holds this file.
keep_users_own() {
  if [ -n "${UNITVOX_RUN:-}" ] && [ -e "$dir/$1" ] && [ ! -e "$dir/.stamp" ]; then
    echo "  $dir was made by hand, and is used as it is"
    exit 0
  fi
}

submit_jobs() {
  run_python unitvox.cli.step submit $$ "$dir" "$runner" "$@"
}

# Runs a light worker in this shell, where the user sees what it prints: here unitvox WORKER...
here() {
  run_python unitvox.cli.main "--job=$dir/$attempt:$2" "${@:2}" 8>&- 9>&-
}

# Joins the jobs' N/NAME.scp into NAME.scp. end_step does that too.
join_indexes() {
  run_python unitvox.cli.step index "$dir"
}

end_step() {
  run_python unitvox.cli.step end "$dir"
  [ -n "${UNITVOX_RUN:-}" ] || echo "${0##*/}: made $dir"
}
