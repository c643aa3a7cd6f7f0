# shellcheck shell=bash
# Completion for lidard, lidarctl and lidar-sim. Options and subcommands come from --help.

_lidard_complete() {
  local program=$1 current=$2 previous=$3 word words help
  local command=() instance=()
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case $word in
      camera | check | convert | devices | discover | doctor | import-config | level | list | save | status | watch) command=("$word") ;;
    esac
    if ((${#instance[@]} == 1)) || [[ $word == --instance ]]; then
      instance+=("$word")
    fi
  done
  case $previous in
    --device) words="auto gpu opencl host" ;;
    --model) words="mid-40 mid-100 mid-70 horizon tele-15 avia avia2 mid-360 mid-360s mid-360l hap" ;;
    --return-mode) words="first strongest dual triple" ;;
    level | watch | save) words=$("$program" "${instance[@]}" list 2>/dev/null | awk 'NR > 1 { print $1 }') ;;
    --config | --record | --replay | --pcap) return ;;
  esac
  if [[ -z ${words:-} || $current == -* ]]; then
    help=$("$program" "${command[@]}" --help 2>/dev/null)
    if [[ $current == -* ]]; then
      words=$(grep -oE '^  (-h,)?--[a-z-]+' <<<"$help" | grep -oE -- '--[a-z-]+')
    else
      words=$(sed -n '/^Subcommands:/,$ s/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$help")
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _lidard_complete lidard lidarctl lidar-sim
