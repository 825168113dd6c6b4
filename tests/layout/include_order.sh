# A folder includes only from itself and from those above it in the table of docs/architecture.md.
# `codegen/` may not include `frontend/` or `passes/` at all: it knows only the program.
set -euo pipefail
cd "$(dirname "$0")/../.."

folders=$(sed -n '/^## Folders/,/^## [^F]/s/^| `\([a-z_/]*\)\/` |.*/\1/p' docs/architecture.md)
grep -rE '^#include "' --include='*.cc' --include='*.h' ir frontend passes codegen compiler cli |
  awk -F '[:"]' -v folders="$folders" '
    # The row of the longest folder that holds the file.
    function row(path,    folder) {
      for (folder = path; sub(/\/[^\/]*$/, "", folder);) if (folder in rows) return rows[folder]
      print path " is in no folder of the table"
      failed = 1
    }
    BEGIN { for (i = split(folders, list, "\n"); i > 0; --i) rows[list[i]] = i }
    $3 ~ /^((absl|llvm|google|CLI|nlohmann)\/|xjitc.h$)/ { next }
    row($3) > row($1) || ($1 ~ /^codegen\// && $3 ~ /^(frontend|passes)\//) {
      print $1 " may not include " $3
      failed = 1
    }
    END { exit failed || NR == 0 }'
