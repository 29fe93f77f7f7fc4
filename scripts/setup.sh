#!/bin/bash
# Makes .venv, and installs hpnet and its test tools there. Safe to run again.
set -euo pipefail
cd "$(dirname "$0")/.."
[ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
# The torch release that the tests and the benchmarks use. Any from 2.11 works.
.venv/bin/python -m pip install --quiet "torch==2.13.0" --editable ".[dev]"
