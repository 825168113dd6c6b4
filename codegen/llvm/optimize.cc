#include "codegen/llvm/optimize.h"

#include "codegen/llvm/hot_addresses.h"
#include "ir/support/error.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

namespace xjitc {
namespace {

constexpr char kPipeline[] =
    "function("
    "sroa<modify-cfg>,"
    "early-cse<memssa>,"
    "simplifycfg,"
    "instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm<allowspeculation>),"
    "sroa<modify-cfg>,"
    "gvn,"  // Keeps what a loop carries in memory in registers.
    "dse,"
    "adce,"
    "simplifycfg),"
    "globaldce";

}  // namespace

void Optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);

  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, kPipeline)) {
    Bug("%s", llvm::toString(std::move(error)));
  }
  if (machine.getTargetTriple().isX86()) {
    passes.addPass(llvm::createModuleToFunctionPassAdaptor(llvm::LoopSimplifyPass()));
    passes.addPass(llvm::createModuleToFunctionPassAdaptor(SimplifyHotAddresses()));
  }
  passes.run(module, modules);
}

}  // namespace xjitc
