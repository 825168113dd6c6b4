# The example builds and passes from the files of the .deb, and from those of the tarball.
source "$(dirname "$0")/../common.bash"

needs dpkg-deb dpkg-shlibdeps file
cpack --config "$build/CPackConfig.cmake" -B packages > /dev/null
prints 'lld-22.*libprotobuf' dpkg-deb --field packages/*.deb Depends
dpkg-deb --extract packages/*.deb deb
mkdir tarball
tar -xf packages/*.tar.gz -C tarball --strip-components=1

for prefix in "$scratch"/{deb/usr,tarball}; do
  rm -rf b
  cmake -S "$prefix/share/doc/xjitc/examples/build_rules" -B b -DCMAKE_PREFIX_PATH="$prefix" > /dev/null
  prints "$prefix/bin/xjitc compile" cmake --build b --verbose
  runs_model b/predict
  ctest --test-dir b --no-tests=error
done
