#!/bin/bash
# Sets everything up, then trains on a simulated market and values five of its houses.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/setup.sh
.venv/bin/hpnet demo "$@"
