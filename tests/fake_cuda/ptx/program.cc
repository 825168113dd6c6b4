#include "tests/fake_cuda/ptx/program.h"

#include <cmath>
#include <cstring>

namespace fake_cuda {

Program::Program(std::string text, DeviceMemory& memory, int device)
    : text_(std::move(text)), tokens_(Tokenize(text_)), memory_(memory) {
  Cursor cursor(tokens_.data());
  cursor.Expect(".version");
  version = static_cast<int>(std::lround(std::atof(cursor.Next().data()) * 10));
  cursor.Expect(".target");
  is_for_one_chip = cursor.Peek().ends_with('a');
  architecture = std::atoi(cursor.Next().data() + std::strlen("sm_"));
  cursor.Expect(".address_size");
  cursor.Expect("64");
  while (!cursor.Peek().empty()) {
    std::string_view word = cursor.Next();
    if (word == ".entry" || word == ".func") {
      ParseFunction(cursor, word == ".entry");
    } else if (word == ".global" || word == ".const") {
      ParseGlobal(cursor, device);
    } else if (word == ".shared") {
      Declaration variable = cursor.Declare();
      shared_variables[variable.name] = variable;
      cursor.Expect(";");
    } else if (word != ".visible" && word != ".extern" && word != ".weak") {
      cursor.Reject("unexpected `", word, "`");
    }
  }
}

Program::~Program() {
  for (const auto& [name, address] : global_addresses) memory_.Free(address);
}

void Program::ParseFunction(Cursor& cursor, bool is_kernel) {
  Function function;
  function.is_kernel = is_kernel;
  function.results = cursor.DeclareParameters();
  std::string_view name = cursor.Next();
  function.parameters = cursor.DeclareParameters();
  while (cursor.Peek() != "{") {
    std::string_view word = cursor.Next();
    if (word == ";") return;  // Only a declaration.
    if (word != ".maxntid" && word != ".reqntid") continue;
    function.max_threads = cursor.Number();
    while (cursor.Take(",")) function.max_threads *= cursor.Number();
  }
  function.body = cursor;
  int depth = 0;
  do {
    std::string_view word = cursor.Next();
    depth += (word == "{") - (word == "}");
  } while (depth > 0);
  functions[name] = function;
}

void Program::ParseGlobal(Cursor& cursor, int device) {
  Declaration variable = cursor.Declare();
  uint64_t address = memory_.Allocate(device, variable.size_bytes);
  global_addresses[variable.name] = address;
  std::memset(memory_.Find(address, variable.size_bytes, ~DeviceSet()), 0, variable.size_bytes);
  while (!cursor.Take(";")) {
    if (cursor.Take("=") || cursor.Take("{") || cursor.Take(",") || cursor.Take("}")) continue;
    uint64_t value = cursor.Number();
    size_t size_bytes = variable.type.bytes();
    std::memcpy(memory_.Find(address, size_bytes, ~DeviceSet()), &value, size_bytes);
    address += size_bytes;
  }
}

}  // namespace fake_cuda
