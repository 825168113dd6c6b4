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

net_files
cat >> Makefile <<'END'
$(call xjitc_entries,net,project=project.mlir advance=advance.hlo)
net_XJITC_FLAGS = --weights w1.safetensors --dim x.0=1..40
entries: entries.c out/libnet.a
	$(CC) $^ -Iout $(XJITC_LDLIBS) -o $@
END
prints '^ok' make out/net.weights entries net.advance.golden
prints '^ok' ./entries out/net.weights 1
make_weights w1.safetensors 2
make out/net.weights
prints '^ok' ./entries out/net.weights 2

"$(pkg-config --variable=xjitc xjitc)" compile model.hlo -o objects
rm objects/{xjitc.h,libxjitc_rt.a}
cc main.c objects/model.o -Iobjects $(pkg-config --cflags --libs xjitc)
runs_model ./a.out
