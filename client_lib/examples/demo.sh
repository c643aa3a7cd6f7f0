#!/usr/bin/env bash
# A simulated Avia, the daemon and two readers, all on loopback. Usage: demo.sh BUILD_FOLDER
set -euo pipefail
bin=$1/bin
instance=demo-$$
subnet=127.$((1 + $$ / 256 % 254)).$(($$ % 256))
started=()

clean_up() {
  local i
  # The daemon goes before the sensor, so that it can say goodbye.
  for ((i = ${#started[@]} - 1; i >= 0; i--)); do
    kill "${started[i]}" 2>/dev/null || true
    wait "${started[i]}" || true
  done
}
trap clean_up EXIT

ctl() { "$bin/lidarctl" --instance "$instance" --timeout 30 "$@"; }

"$bin/lidar-sim" --model avia --address "$subnet.2" --announce-to "$subnet.1" --duration 120 &
started+=($!)
"$bin/lidard" --instance "$instance" --address "$subnet.1" --config "$(dirname "$0")/demo.toml" &
started+=($!)

"$bin/lidarctl" --instance "$instance" --timeout 30 save "$1/demo.pcd" --frames 10 &
saver=$!
started+=("$saver")
ctl watch --count 30
wait "$saver"
unset 'started[2]'
ctl save surface "$1/demo.png"
ctl list
