#!/usr/bin/env bash
# Check the deployment's files without running them. Needs on the PATH: cutwatch, promtool, kubectl,
# kubernetes-validate, systemd-analyze, and Compose 2 as docker-compose or as Docker's plug-in.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

compose=(docker compose)
! command -v docker-compose >/dev/null || compose=(docker-compose)
POSTGRES_PASSWORD=unused REDIS_PASSWORD=unused \
    "${compose[@]}" --file ../docker-compose.yml --profile '*' config --quiet

promtool check config prometheus/prometheus.yml
promtool test rules prometheus/rules_test.yml

for variant in base adapter; do
    kubectl kustomize "kubernetes/$variant" >"$scratch/$variant.yaml"
    kubernetes-validate --strict --quiet "$scratch/$variant.yaml"
done

# It wants the program to exist, and only warns of a setting that it does not know.
for unit in cutwatch-adapter.service cutwatch-react.service; do
    sed "s|/opt/cutwatch/bin/cutwatch|$(command -v cutwatch)|" "systemd/$unit" >"$scratch/$unit"
    systemd-analyze verify "$scratch/$unit" 2>&1 | tee "$scratch/complaints"
    if grep -qF "$unit" "$scratch/complaints"; then
        exit 1
    fi
done
echo "The deployment's files are valid."
