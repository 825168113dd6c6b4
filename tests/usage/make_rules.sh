# The Make example builds from an installation, which pkg-config finds.
source "$(dirname "$0")/common.bash"

needs pkg-config
use_installed
cp "$source/examples/build_rules/Makefile" .
make
runs_model ./predict
prints '^ok' make test
make -q
touch devices.json
prints 'xjitc compile' make
make -q

cp "$source/tests/frontend/stablehlo/pairs.jax" .
make out/libpairs.a pairs_XJITC_FLAGS='--dim n=2'
prints 'pairs_x_length 5' cat out/pairs.h

"$(pkg-config --variable=xjitc xjitc)" compile model.hlo -o objects
rm objects/{xjitc.h,libxjitc_rt.a}
cc main.c objects/model.o -Iobjects $(pkg-config --cflags --libs xjitc)
runs_model ./a.out
