# The runtime and the documented flags link against glibc 2.17. Stubs stand in for that release:
# this machine's glibc says since when it has had each symbol.
source "$(dirname "$0")/common.bash"

needs readelf python3
[[ -e $(cc -print-file-name=libc.so.6) ]] || skip "this is not glibc"

# The symbols of LIBRARY that glibc 2.17 had. Its newer headers rename the number readers.
old_symbols() {
  readelf --wide --dyn-syms "$(cc -print-file-name="$1")" |
    sed -nE '/ UND /d; s/.* ([A-Za-z0-9_]+)@+GLIBC_2\.([0-9]|1[0-7])(\.[0-9]+)?$/\1/p' |
    grep -vE '^(strto(u?ll?|[iu]max)|.*scanf)$' | sort -u
}

# stub NAME: makes old/libNAME.so, which defines the symbols that it reads.
stub() {
  sed 's/.*/.globl &\n&:/' | cc -shared -nostdlib -x assembler - -o "old/lib$1.so"
}

mkdir old
old_symbols libc.so.6 > symbols
old_symbols libm.so.6 | stub m
threads='^(pthread_|sem_)'
loading='^dl(open|sym|error|close|addr)'
grep -E "$threads" symbols | stub pthread
grep -E "$loading" symbols | stub dl
(grep -vE "$threads|$loading" symbols && echo __tls_get_addr && echo __stack_chk_guard) | stub c

# link FLAGS...: takes in the whole runtime, of which a program uses a part.
link() {
  cc -shared -nostdlib -Wl,--no-undefined out/*.o -Wl,--whole-archive out/libxjitc_rt.a \
    -Wl,--no-whole-archive -Lold -llapack "$@" -lc -lgcc -o all.so
}

for name in wide pair; do xjitc compile $name.hlo -o out; done
nm --undefined-only out/libxjitc_rt.a | sed -nE 's/.* U ([sdcz][a-z0-9]+_)$/\1/p' | sort -u | stub lapack
refuses 'undefined.*pthread_create' link -lm

link $(python3 -c 'import json; print(*json.load(open("out/wide.json"))["link_flags"])')
link $(sed -n 's/^cc main.c .* -Iout //p' "$source/docs/build-rules.md")
link $(sed -n 's/^Libs:.*-lxjitc_rt//p' "$source/packaging/xjitc.pc.in")
link $(make -s -f "$source/rules/xjitc.mk" --eval 'flags: ; @echo $(XJITC_LDLIBS)' flags)
