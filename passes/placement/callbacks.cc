// Names each op of host compute, and gives them all one form.

#include "passes/placement/callbacks.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "ir/analysis/trip_count.h"
#include "ir/calls/call_options.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Regex.h"
#include "passes/common/traversal.h"
#include "passes/placement/communication.h"
#include "passes/placement/python_origins.h"

namespace xjitc {
namespace {

bool IsPythonCallback(const Instruction& instruction) {
  if (instruction.opcode != kCustomCall) return false;
  static const llvm::Regex targets("^xla_(ffi_)?(partitioned_)?python_(cpu|gpu)_callback$");
  return targets.match(instruction.as<CustomCallAttrs>().target);
}

bool IsHostTransfer(const Instruction& instruction) {
  return IsTransfer(instruction) && instruction.as<ChannelAttrs>().is_host_transfer;
}

// A transfer's peer is an op of the other direction, on its channel, in another module.
void JoinHostTransfers(ModuleGroup& group) {
  std::map<std::pair<int64_t, bool>, std::set<const Module*>> modules_by_end;
  auto end_of = [](const Instruction& transfer) {
    return std::pair(transfer.as<ChannelAttrs>().channel_id.value_or(0),
                     transfer.opcode == kSend || transfer.opcode == kSendDone);
  };
  for (const Module& module : group.modules) {
    for (const Instruction* transfer : FindInstructions(module, MovesData)) {
      if (end_of(*transfer).first != 0) modules_by_end[end_of(*transfer)].insert(&module);
    }
  }
  for (Module& module : group.modules) {
    ForEachInstruction(module, [&](Instruction& transfer) {
      if (!IsHostTransfer(transfer)) return;
      auto [channel, sends] = end_of(transfer);
      const std::set<const Module*>& peers = modules_by_end[{channel, !sends}];
      transfer.as<ChannelAttrs>().is_host_transfer = peers.size() == peers.count(&module);
    });
  }
}

// A rendezvous key is the user's own. Other names start with `prefix`.
std::string ChooseName(const Instruction& op, absl::string_view prefix) {
  if (IsTransfer(op)) {
    std::string key = FrontendAttribute(op, "_xla_host_transfer_rendezvous");
    if (!key.empty()) return key;
    return absl::StrCat(prefix, op.opcode == kSend ? "send_" : "recv_",
                        op.as<ChannelAttrs>().channel_id.value_or(0));
  }
  if (op.opcode != kCustomCall) return absl::StrCat(prefix, Spelling(op.opcode));
  CallOptions options(op);
  std::optional<int64_t> index =
      options.Has("index") ? options.Number("index") : options.first_number();
  return absl::StrCat(prefix, "callback_", index ? absl::StrCat(*index) : op.name);
}

void NoteOrigins(Module& module) {
  if (FindInstructions(module, IsHostCompute).empty()) return;
  PythonOrigins origins(module);
  for (ComputationId id : module.PostOrder()) {
    for (Instruction& op : module[id].instructions) {
      if (IsHostCompute(op)) SetFrontendAttribute(op, kCallbackOriginAttribute, origins.Of(id, op));
    }
  }
}

// Those that every run reaches: all but branches, loops that may not run, and what only they call.
std::set<ComputationId> SurelyRun(const Module& module) {
  std::set<ComputationId> reached = {module.entry_id};
  std::vector<ComputationId> order = module.PostOrder();
  std::ranges::reverse(order);
  for (ComputationId id : order) {
    if (!reached.contains(id)) continue;
    for (const Instruction& op : module[id].instructions) {
      if (op.opcode == kWhile) {
        reached.insert(op.as<WhileAttrs>().condition);
        std::optional<Induction> counter = MatchInduction(module, module[id], op);
        if (counter && counter->trip_count > 0) reached.insert(op.as<WhileAttrs>().body);
      } else if (op.opcode != kConditional) {
        for (ComputationId callee : op.Callees()) reached.insert(callee);
      }
    }
  }
  return reached;
}

Tensor MakeCallback(Tensor op, absl::string_view prefix) {
  const Instruction& original = op.instruction();
  auto call = [&](const Tensors& operands, const Shape& shape) {
    bool is_pure = op.opcode() == kCustomCall && !op.attrs<CustomCallAttrs>().has_side_effect;
    Instruction callback{
        .opcode = kCustomCall,
        .shape = shape,
        .attrs = CustomCallAttrs{.target = kCallbackTarget, .has_side_effect = !is_pure},
        .backend_config = original.backend_config};
    if (op.opcode() == kInfeed) callback.backend_config = op.attrs<InfeedAttrs>().infeed_config;
    if (op.opcode() == kOutfeed) callback.backend_config = op.attrs<OutfeedAttrs>().outfeed_config;
    callback.set_annotations(
        {.metadata = original.annotations().metadata,
         .frontend_attributes = {{kCallbackNameAttribute, ChooseName(original, prefix)}}});
    if (std::string origin = CallbackOrigin(original); !origin.empty()) {
      SetFrontendAttribute(callback, kCallbackOriginAttribute, origin);
    }
    return op.builder().Copy(callback, operands);
  };
  return IsTransfer(original) ? ReplaceTransfer(op, call) : call(op.operands(), op.shape());
}

}  // namespace

bool IsHostCompute(const Instruction& instruction) {
  return instruction.opcode == kInfeed || instruction.opcode == kOutfeed ||
         IsHostTransfer(instruction) || IsPythonCallback(instruction);
}

void MakeCallbacks(ModuleGroup& group) {
  JoinHostTransfers(group);
  for (Module& module : group.modules) {
    std::string prefix = group.modules.size() > 1 ? module.name + "." : "";
    NoteOrigins(module);
    RewriteWhere(module, IsHostCompute, [&](Tensor op) { return MakeCallback(op, prefix); });
  }
}

std::vector<PlannedCallback> ListCallbacks(const ModuleGroup& group) {
  std::vector<PlannedCallback> callbacks;
  std::map<std::string, std::set<std::string>> origins;  // By name, as is the next.
  std::set<std::string> required;
  for (const Module& module : group.modules) {
    std::set<ComputationId> surely_run = SurelyRun(module);
    for (ComputationId id : module.PostOrder()) {
      for (const Instruction& call : module[id].instructions) {
        if (!IsCallback(call)) continue;
        std::string name = CallbackName(call);
        if (!origins.contains(name)) {
          callbacks.push_back(
              {name, module[id].TupleOf(call.operands).Arrays(), call.shape.Arrays()});
        }
        origins[name].insert(CallbackOrigin(call));
        if (surely_run.contains(id)) required.insert(name);
      }
    }
  }
  for (PlannedCallback& callback : callbacks) {
    origins[callback.name].erase("");
    callback.origin = JoinOrigins(origins[callback.name]);
    callback.is_required = required.contains(callback.name);
  }
  return callbacks;
}

}  // namespace xjitc
