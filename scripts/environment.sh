# Sourced by the other scripts: moves to the checkout, and keeps .venv installed and on the PATH.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# use_environment EXTRA installs the package with that extra, unless .venv is already up to date.
use_environment() {
    local python="${PYTHON:-python3}" stamp=".venv/installed-$1"
    if [ ! -x .venv/bin/pip ]; then
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
            { echo "Python 3.10 or later is needed. Set PYTHON to one." >&2; exit 1; }
        "$python" -m venv .venv
    fi
    if ! cat pyproject.toml requirements*.txt constraints.txt | cmp -s - "$stamp"; then
        echo "Installing into .venv; PySpark is large, so this takes a minute." >&2
        .venv/bin/pip install --quiet --constraint constraints.txt --editable ".[$1]" >&2
        cat pyproject.toml requirements*.txt constraints.txt > "$stamp"
    fi
    export PATH="$PWD/.venv/bin:$PATH"
}
