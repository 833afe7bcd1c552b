# A SkyPilot task that measures recipes on a rented GPU or in Kubernetes. docs/clouds.md explains it.
# SkyPilot's loader accepts it, but it has never been launched.
name: enginebench

resources:
  accelerators: H100:1
  cpus: 8+
  disk_size: 256
  # The cost cap is these two limits together: 5 USD an hour for 180 minutes is 15 USD.
  max_hourly_cost: 5
  autostop:
    idle_minutes: 180
    wait_for: none # The minutes count even while a job runs or hangs.
    down: true

envs:
  BUCKET: null # An existing bucket for the results, such as s3://my-results. It must be given.
  RECIPES: gpt-oss-20b/h100/vllm gpt-oss-20b/h100/sglang # And any overrides.
  COPY_EVERY_S: 30

secrets:
  HF_TOKEN: "" # Only a gated model needs one.

workdir: .

file_mounts:
  ~/bucket:
    source: ${BUCKET}
    mode: MOUNT

# SkyPilot installs uv on each of its machines.
setup: |
  set -eu
  mkdir -p ~/results ~/bucket/results
  touch ~/bucket/results/.writable
  uv=~/.local/bin/uv
  $uv venv --allow-existing --python 3.11 ~/enginebench
  $uv pip install --python ~/enginebench --require-hashes --no-deps -r requirements.lock
  $uv pip install --python ~/enginebench --no-deps --no-build-isolation .

# Results are written to the machine's disk and copied, since a mounted bucket may be unable to rename or append.
run: |
  set -uf
  ~/enginebench/bin/enginebench run $RECIPES --results ~/results &
  measuring=$!
  while kill -0 $measuring 2> /dev/null; do
    sleep "$COPY_EVERY_S"
    cp -ru ~/results ~/bucket/
  done
  cp -r ~/results ~/bucket/ && wait $measuring

config:
  hooks:
    - events: [down, preemption]
      run: cp -r ~/results ~/bucket/
      timeout: 120
