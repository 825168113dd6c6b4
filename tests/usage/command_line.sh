# Exit statuses, help, completion, and what `bench` reports.
source "$(dirname "$0")/common.bash"

prints '^xjitc [0-9]+\.[0-9]+\.[0-9]+$' xjitc --version
exits 2 'error' xjitc
exits 2 'compiel' xjitc compiel model.hlo
exits 2 'output is required' xjitc compile model.hlo
exits 2 'bogus' xjitc check model.hlo --bogus
exits 2 'nowhere' xjitc ir model.hlo --stage nowhere
exits 2 'f32\[3,2\]' xjitc run model.hlo
for flag in --inputs --outputs --expect --junit --plugin --bind --config ''; do
  exits 2 'path is empty' xjitc run model.hlo --inputs model.in.npz $flag ''
done
exits 2 'path is empty' xjitc compile model.hlo -o ''
exits 2 'path is empty' xjitc compile model.hlo -o out --depfile ''
exits 2 'path is empty' xjitc ir model.hlo --stage parsed -o ''
refuses 'missing.hlo' xjitc check missing.hlo
refuses 'no-such-cpu' xjitc compile model.hlo -o out --cpu no-such-cpu
refuses 'device gpu' xjitc ir model.hlo --stage ptx
for command in compile run bench tune check plan ir opt cache; do
  prints "^Example: xjitc $command" xjitc $command --help
done

prints '^median .* p99 .* worst ' xjitc bench model.hlo --seconds 0
prints '[0-9]% +1 .*: .*square' xjitc bench wide.hlo --seconds 0 --profile
prints 'work over critical path [0-9]' xjitc bench wide.hlo --seconds 0 --profile --threads 1
sed '/square =/s/$/, metadata={source_file="net.py" source_line=7}/' wide.hlo > located.hlo
prints '^ +net.py:7$' xjitc bench located.hlo --seconds 0 --profile
prints '"name": "second"' xjitc bench pair.hlo --seconds 0 --profile --json

source "$source/packaging/completion.bash"
completions() {
  COMP_WORDS=(xjitc "$@") COMP_CWORD=$#
  _xjitc
  echo "${COMPREPLY[*]}"
}
prints '^compile check cache$' completions c
prints '^--outputs$' completions run --ou
prints '^static shared$' completions compile --emit s
prints '^info clear$' completions cache ''
