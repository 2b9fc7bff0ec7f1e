#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image. It installs and
# compiles all that grading needs, so that run_autograder needs no network.
set -euo pipefail
source /autograder/source/settings.sh
mkdir -p "$tools/bin"

# Ubuntu 22.04's own Go and RabbitMQ are too old, so both come from conda-forge.
if ! command -v micromamba >/dev/null; then
  apt-get update
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends bzip2 ca-certificates curl
  curl --fail --location --silent --show-error --retry 3 https://micro.mamba.pm/api/micromamba/linux-64/latest |
    tar --extract --bzip2 --directory "$tools" bin/micromamba
fi
conda_install() {
  CONDA_PKGS_DIRS=$tools/downloads micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "$2"
}
conda_install "$tools/go" "go-nocgo>=$(awk '$1 == "go" { print $2 }' "$workbook/go.mod")"
# PostgreSQL does not run as root, and only root can enter the folder where the grader would install it.
if [[ -n ${ACKBOOK_POSTGRES:-} ]]; then
  conda_install "$ACKBOOK_POSTGRES" postgresql
fi
rm -rf "$tools/downloads"

id "$student" >/dev/null 2>&1 || useradd --system --user-group --no-create-home --shell /usr/sbin/nologin "$student"

cd "$workbook"
go mod download
go build -ldflags='-s -w' -o "$tools/bin/grader" ./grader
go build std ./exercises/...

# This installs RabbitMQ, compiles the checks, and tries a stub as the student's user.
trap 'grader broker stop' EXIT
grader autograder prepare --user "$student"
