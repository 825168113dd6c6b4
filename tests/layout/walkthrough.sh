# walkthrough.sh FOLDER [--update]: the commands in docs/architecture.md print what it shows.
# FOLDER holds xjitc. A block marked `hlo NAME` is written as that file, and in one marked `console`
# the lines that start with `$ ` are run.
set -euo pipefail
PATH=$(realpath "$1"):$PATH
page=$(realpath "$(dirname "$0")/../../docs/architecture.md")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

block=
while IFS= read -r line; do
  case $block:$line in
    *:'```') block= ;;
    :'```'*) block=${line#'```'} ;;
    'hlo '*) echo "$line" >> "${block#hlo }" ;;
    'console:$ '*)
      echo "$line"
      eval "${line#'$ '}" < /dev/null
      continue
      ;;
    console:*) continue ;;
  esac
  echo "$line"
done < "$page" > page.md

if [[ ${2:-} == --update ]]; then cp page.md "$page"; fi
diff -u "$page" page.md
