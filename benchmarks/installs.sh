#!/usr/bin/env bash
# Installs the last commit as a user would, from a wheel and then from a git URL, and runs the demo
# with each, outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv env
PATH=$scratch/env/bin:$PATH
git -C "$checkout" archive HEAD examples/demo | tar x
pip wheel --quiet --no-deps --wheel-dir dist "git+file://$checkout"

for source in "$(echo dist/*.whl)[run]" "reelcheck[run] @ git+file://localhost$checkout"; do
    pip install --quiet "$source"
    python examples/demo/draw_clips.py examples/demo/data
    reelcheck run examples/demo/evaluation.yaml --output out
    reelcheck verify out
    TIMEFORMAT='reelcheck --help took %R s'
    time reelcheck --help > /dev/null
    pip uninstall --quiet --yes reelcheck
    rm -r .reelcheck out
done
echo "Both installs ran the demo."
