#include "vyre/results.hpp"

#include "ir/spelling.hpp"
#include "support/text.hpp"
#include "vyre/operators.hpp"

namespace gyre::vyre {
namespace {

using ir::Op;
using ir::Value;

/// What is returned of a buffer, in units of `element`: its own, or u8 if the range splits one of those.
struct Part {
  Type element;
  std::uint64_t begin, end;
};

/// Nothing if all of it is.
std::optional<Part> returned_part(const Buffer& buffer) {
  if (!buffer.returned_bytes || !buffer.is_returned()) return std::nullopt;
  const auto [begin, end] = *buffer.returned_bytes;
  const Type held = held_type(buffer);
  const std::uint64_t declared = declared_length(buffer) * held.size();
  if (end > declared || (buffer.role == Buffer::Allocated && end - begin == declared)) return std::nullopt;
  const Type element = begin % held.size() == 0 && end % held.size() == 0 ? held : Type::U8;
  return Part{element, begin / element.size(), end / element.size()};
}

/// A kernel that fills `part` with the bytes of `whole` from byte `first` on.
ir::FunctionPtr make_byte_copier(Type element) {
  ir::Builder out;
  out.function.kind = ir::FunctionKind::Kernel;
  out.function.name = "copy_bytes";
  const Value part = out.parameter(Type::buffer(Type::U8, true), "part");
  const Value whole = out.parameter(Type::buffer(element, false), "whole");
  const Value first = out.parameter(Type::U64, "first");
  const Value region = out.emit(Op::Map, {}, {out.emit(Op::Len, Type::U64, {part})});
  const Value i = out.named(out.emit(Op::Index, Type::U64, {region}), "i");
  const Value at = out.named(out.add(first, i), "at");
  const Value holder = out.named(
      out.emit(Op::LoadAt, Type::array(Type::U8, element.size()), {whole, out.apply(Op::Div, at, element.size())}),
      "holder");
  out.emit(Op::Store, {}, {part, i, out.emit(Op::Load, Type::U8, {holder, out.apply(Op::Rem, at, element.size())})});
  out.end();
  return ir::seal(std::move(out.function));
}

class MainWriter : ir::Builder {
 public:
  explicit MainWriter(const Program& program)
      : buffers_(program.buffers), inputs_(buffers_.size()), results_(buffers_.size()) {}

  ir::FunctionPtr run(const ir::FunctionPtr& dispatch) {
    function.kind = ir::FunctionKind::Pipeline;
    function.name = "main";
    declare_signature();
    std::vector<Value> wholes = inputs_;
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (!results_[i]) continue;
      wholes[i] =
          returned_part(buffers_[i]) ? declare(i, held_type(buffers_[i]), whole_length(i), "_whole") : results_[i];
      if (inputs_[i]) emit(Op::Copy, {}, {wholes[i], inputs_[i]});
    }
    std::vector<Value> arguments = wholes;
    std::erase(arguments, Value());
    emit(Op::Call, {}, arguments, callee(dispatch));
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (const auto part = returned_part(buffers_[i])) copy_part(results_[i], wholes[i], *part);
    }
    return ir::seal(std::move(function));
  }

 private:
  Value whole_length(std::size_t i) {
    return inputs_[i] ? emit(Op::Len, Type::U64, {inputs_[i]}) : u64(declared_length(buffers_[i]));
  }

  Value declare(std::size_t i, Type element, Value length, std::string_view suffix) {
    return named(emit(Op::ArrayVar, Type::buffer(element, true), {length}),
                 names_.claim(concat(buffers_[i].name, suffix)));
  }

  void declare_signature() {
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (buffers_[i].role <= Buffer::InOut)
        inputs_[i] = parameter(Type::buffer(held_type(buffers_[i]), false), names_.claim(buffers_[i].name));
    }
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (!buffers_[i].is_returned()) continue;
      const auto part = returned_part(buffers_[i]);
      results_[i] = declare(i, part ? part->element : held_type(buffers_[i]),
                            part ? u64(part->end - part->begin) : whole_length(i), inputs_[i] ? "_out" : "");
      function.results.push_back(results_[i]);
    }
  }

  void copy_part(Value result, Value whole, const Part& part) {
    const Type held = type(whole).element();
    if (held == part.element) {
      emit(Op::Copy, {}, {result, emit(Op::View, type(whole), {whole, u64(part.begin), u64(part.end)})});
    } else {
      emit(Op::Call, {}, {result, whole, u64(part.begin)}, callee(make_byte_copier(held)));
    }
  }

  const std::vector<Buffer>& buffers_;
  std::vector<Value> inputs_, results_;
  ir::Names names_;  ///< Callers give these names, so they must be the same in the printed text.
};

}  // namespace

ir::FunctionPtr make_main(const Program& program, const ir::FunctionPtr& dispatch) {
  return MainWriter(program).run(dispatch);
}

}  // namespace gyre::vyre
