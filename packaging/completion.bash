# Completes xjitc's commands, flags and choices, as its own --help lists them. For zsh, run
# `autoload bashcompinit && bashcompinit` and then source this file.

_xjitc() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} help words=
  if ((COMP_CWORD == 1)); then
    words="--help --version $("${COMP_WORDS[0]}" --help |
      sed -n '/^subcommands:/I,$s/^  \([a-z]\+\) .*/\1/p')"
  else
    help=$("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help 2> /dev/null)
    [[ $previous == cache ]] && previous=action
    if [[ $word == -* ]]; then
      words=$(grep -oP '^ +(-\w, *)?\K--[a-z-]+' <<< "$help")
    elif [[ $previous == --* || $previous == action ]]; then
      words=$(grep -oP -- "^ +\Q$previous\E \S*\{\K[^}]*" <<< "$help" | tr , ' ')
    fi
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}

complete -o default -F _xjitc xjitc
