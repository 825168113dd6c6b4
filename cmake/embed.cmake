# cmake -DOUTPUT=FILE.cc -DFILES=NAME=PATH;... -P embed.cmake
#
# Writes the definition of `RuntimeFiles` (see compiler/runtime_files.h). The assembler
# reads the files themselves; their hashes are written too, for the sake of compiler caches.

set(index 0)
foreach(entry IN LISTS FILES)
  string(REGEX MATCH "^([^=]+)=(.+)$" ignored "${entry}")
  set(name "${CMAKE_MATCH_1}")
  set(path "${CMAKE_MATCH_2}")
  file(SHA256 "${path}" hash)
  file(SIZE "${path}" size)
  set(symbol "xjitc_embedded_${index}_${hash}")
  string(APPEND assembly ".balign 16\n${symbol}: .incbin \"${path}\"\n")
  string(APPEND declarations "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[];\n")
  string(APPEND rows "      {\"${name}\", {${symbol}, ${size}}},\n")
  math(EXPR index "${index} + 1")
endforeach()

file(WRITE "${OUTPUT}" "#include \"compiler/runtime_files.h\"

asm(R\"embed(.pushsection .rodata
${assembly}.popsection)embed\");

${declarations}
std::span<const xjitc::RuntimeFile> xjitc::RuntimeFiles() {
  static constexpr RuntimeFile kFiles[] = {
${rows}  };
  return kFiles;
}
")
