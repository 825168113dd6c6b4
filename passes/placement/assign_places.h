// Decides where each instruction of one module runs: where it asks to, else where the loop or call
// around it does, else at home, which is the module's own place.
//
// Ops that communicate always stay at home, and soft placement sends what a GPU cannot run to the
// host. Constants, and cheap ops on values that every place can have, get no place: whoever needs
// one makes a copy.

#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "frontend/config.h"
#include "ir/hlo/module.h"
#include "ir/program/plan.h"

namespace xjitc {

// The device that every op of the entry asks for, parameters included, if there is one.
std::optional<int64_t> DeviceOfWholeModule(const Module& module);

// Turns the attributes that ask for a place into `Instruction::requested`, before calls are
// inlined. Gives the devices that are asked for.
absl::StatusOr<std::set<int64_t>> MarkRequests(Module& module, const Config& config,
                                               std::vector<std::string>& notes);

// Whether any op may have to leave the home of a module that is marked and has its devices.
bool MayNeedPartitioning(const Module& module, const PlannedModule& planned, const Config& config);

// A loop or conditional with work in several places runs in each of them.
struct Mirror {
  std::set<Place> places;
  // Where each element of the result lives. In a loop, so does that element of the state, unless it
  // is a counter, which every mirror keeps, or never changes: then it has no place here either.
  std::vector<Place> results;
  std::vector<bool> is_counter;
};

struct Placement {
  Place home;
  std::set<Place> places;
  absl::flat_hash_map<const Instruction*, Mirror> mirrors;
};

// Sets `Instruction::assigned` throughout a flat module.
absl::StatusOr<Placement> AssignPlaces(Module& module, const PlannedModule& planned,
                                       const Config& config, std::vector<std::string>& notes);

}  // namespace xjitc
