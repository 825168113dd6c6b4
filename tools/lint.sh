#!/usr/bin/env bash
# lint.sh BUILD: checks format, Python's style and types, and clang-tidy's findings.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")/.."

echo "== clang-format"
git ls-files -z '*.c' '*.cc' '*.cu' '*.h' | xargs -0 clang-format-22 --dry-run --Werror

echo "== ruff and mypy"
venv=$build/lint-venv
if [[ ! -x $venv/bin/mypy ]]; then
  python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check \
    'ruff==0.12.*' 'numpy==2.3.*' 'mypy==1.17.*'
fi
mapfile -t scripts < <(git ls-files '*.py')
"$venv/bin/ruff" check --quiet "${scripts[@]}"
"$venv/bin/ruff" format --quiet --diff "${scripts[@]}"
# Scripts import their neighbours, and those of different folders may share a name.
for folder in $(dirname "${scripts[@]}" | grep -v ^tests/ | sort -u); do
  "$venv/bin/mypy" --cache-dir "$build/mypy" --no-error-summary "$folder"/*.py
done

# The build leaves the generated and the precompiled headers, which clang-tidy then reads.
echo "== clang-tidy"
cmake --build "$build" --target all tidy_scope
run-clang-tidy-22 -p "$build" -quiet -hide-progress \
  -load "$build/tools/libtidy_scope.so" -checks xjitc-own-declarations \
  "^$PWD/(runtime_stub|ir|frontend|passes|codegen|compiler|cli|examples/library|tests|tools)/"
