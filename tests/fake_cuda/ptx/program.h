// A PTX module: its functions, not yet decoded, and its variables.

#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/fake_cuda/ptx/tokens.h"

namespace fake_cuda {

class Program {
 public:
  struct Function {
    bool is_kernel = false;
    std::vector<Declaration> results;
    std::vector<Declaration> parameters;
    uint64_t max_threads = 1024;
    Cursor body;  // At its opening brace.
  };

  // Puts the module's global variables on `device`.
  Program(std::string text, DeviceMemory& memory, int device);
  Program(const Program&) = delete;
  ~Program();

  int version = 0;               // 78 for PTX 7.8.
  int architecture = 0;          // 80 for sm_80.
  bool is_for_one_chip = false;  // As sm_90a is.
  std::map<std::string_view, Function> functions;
  std::map<std::string_view, uint64_t> global_addresses;
  std::map<std::string_view, Declaration> shared_variables;

 private:
  void ParseFunction(Cursor& cursor, bool is_kernel);
  void ParseGlobal(Cursor& cursor, int device);

  std::string text_;
  std::vector<Token> tokens_;
  DeviceMemory& memory_;
};

Kernel DecodeKernel(const Program& program, std::string_view name);

}  // namespace fake_cuda
