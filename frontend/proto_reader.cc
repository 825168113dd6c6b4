#include "frontend/proto_reader.h"

#include <climits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "frontend/diagnostics.h"
#include "frontend/proto/modules.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/stubs/common.h"
#include "google/protobuf/text_format.h"
#include "ir/analysis/verifier.h"

namespace xjitc {
namespace {

// Of messages inside one another in the text format: the limit that the binary format has.
constexpr int kMaxNesting = 100;

// Keeps the error that lies furthest into a text-format file: that of the message which it is.
class TextErrors : public google::protobuf::io::ErrorCollector {
 public:
  explicit TextErrors(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  const absl::Status& status() const { return status_; }

#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    size_t offset = OffsetOf(line, column);
    if (!status_.ok() && offset <= offset_) return;
    offset_ = offset;
    std::string fact(absl::StripSuffix(message, "."));
    fact[0] = absl::ascii_tolower(fact[0]);
    status_ = ErrorAt({source_, offset}, "%s", absl::StrReplaceAll(fact, {{"xjitc.proto.", ""}}));
  }

 private:
  // Both count from 0, and a tab goes on to the next eighth column.
  size_t OffsetOf(int line, int column) const {
    const std::string& text = source_->text;
    size_t offset = 0;
    for (; line > 0 && offset < text.size(); ++offset) line -= text[offset] == '\n' ? 1 : 0;
    for (int reached = 0; reached < column && offset < text.size(); ++offset) {
      reached += text[offset] == '\t' ? 8 - reached % 8 : 1;
    }
    return offset;
  }

  std::shared_ptr<const Source> source_;
  absl::Status status_;
  size_t offset_ = 0;
};

// Fills messages from one file.
class Decoder {
 public:
  Decoder(Source source, ProtoEncoding encoding)
      : source_(std::make_shared<const Source>(std::move(source))),
        encoding_(encoding),
        errors_(source_) {}

  // Unless the file is well formed as some message.
  absl::Status syntax_error() const {
    return is_well_formed_ ? absl::OkStatus() : errors_.status();
  }

  // An empty message if the file is not a `Message`.
  template <typename Message>
  Message Decode() {
    Message message;
    google::protobuf::TextFormat::Parser parser;
    parser.SetRecursionLimit(kMaxNesting);
    parser.RecordErrorsTo(&errors_);
    bool ok = encoding_ == ProtoEncoding::kText ? parser.ParseFromString(source_->text, &message)
                                                : message.ParseFromString(source_->text);
    is_well_formed_ |= ok;
    return ok ? std::move(message) : Message();
  }

 private:
  std::shared_ptr<const Source> source_;
  ProtoEncoding encoding_;
  TextErrors errors_;
  bool is_well_formed_ = false;
};

proto::HloModuleGroup GroupOf(proto::HloModule&& module) {
  proto::HloModuleGroup group;
  *group.add_hlo_modules() = std::move(module);
  return group;
}

proto::HloModuleGroup GroupOf(proto::Hlo&& hlo) {
  return GroupOf(std::move(*hlo.mutable_hlo_module()));
}

proto::HloModuleGroup GroupOf(proto::HloSnapshot&& snapshot) {
  return GroupOf(std::move(*snapshot.mutable_hlo()));
}

proto::HloModuleGroup GroupOf(proto::HloModuleGroup&& group) { return std::move(group); }

template <typename Message>
proto::HloModuleGroup DecodeAs(Decoder& decoder) {
  return GroupOf(decoder.Decode<Message>());
}

constexpr std::pair<absl::string_view, proto::HloModuleGroup (*)(Decoder&)> kMessages[] = {
    {"HloModuleProto", DecodeAs<proto::HloModule>},
    {"HloProto", DecodeAs<proto::Hlo>},
    {"HloSnapshot", DecodeAs<proto::HloSnapshot>},
    {"HloModuleGroupProto", DecodeAs<proto::HloModuleGroup>},
};

// Another message often decodes without an error, into nonsense. That has no instructions with
// shapes.
bool HoldsModules(const proto::HloModuleGroup& group) {
  return std::ranges::any_of(group.hlo_modules(), [](const proto::HloModule& module) {
    return std::ranges::any_of(module.computations(), [](const proto::HloComputation& computation) {
      return std::ranges::any_of(computation.instructions(), &proto::HloInstruction::has_shape);
    });
  });
}

struct Reading {
  absl::string_view message;
  proto::HloModuleGroup group;
};

// The ways in which the file holds modules: at least one.
absl::StatusOr<std::vector<Reading>> Readings(Source source, ProtoEncoding encoding,
                                              absl::string_view wanted) {
  Location file = WholeFile(source.name);
  if (source.text.size() > INT_MAX) return ErrorAt(file, "a proto cannot be over 2 GiB");
  Decoder decoder(std::move(source), encoding);
  std::vector<Reading> readings;
  for (auto [message, decode] : kMessages) {
    if (!wanted.empty() && wanted != message) continue;
    proto::HloModuleGroup group = decode(decoder);
    if (HoldsModules(group)) readings.push_back({message, std::move(group)});
  }
  if (!readings.empty()) return readings;
  RETURN_IF_ERROR(decoder.syntax_error());
  if (!wanted.empty()) return ErrorAt(file, "this is not an %s, or not a whole one", wanted);
  return absl::NotFoundError(
      ErrorAt(file, "this proto holds no module")
          .Hint("the messages that xjitc reads are %s", absl::StrJoin(ModuleMessages(), ", "))
          .text());
}

}  // namespace

std::vector<std::string> ModuleMessages() {
  std::vector<std::string> names;
  for (auto [name, decode] : kMessages) names.emplace_back(name);
  return names;
}

absl::StatusOr<ModuleGroup> ParseProto(Source source, ProtoEncoding encoding,
                                       absl::string_view message) {
  std::string file = source.name;
  ASSIGN_OR_RETURN(std::vector<Reading> readings, Readings(std::move(source), encoding, message));
  if (readings.size() > 1) {
    return ErrorAt(WholeFile(file), "this reads both as an %s and as an %s", readings[0].message,
                   readings[1].message)
        .Hint("say which it is, as in `--input-format %s`", readings[0].message);
  }
  ModuleGroup group{.name = readings[0].group.name()};
  for (proto::HloModule& module : *readings[0].group.mutable_hlo_modules()) {
    ASSIGN_OR_RETURN(group.modules.emplace_back(), ReadModule(module, file));
  }
  if (group.name.empty()) group.name = group.modules[0].name;
  RETURN_IF_ERROR(Verify(group));
  return group;
}

}  // namespace xjitc
