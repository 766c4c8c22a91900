// Random pipelines: their arrays, and the steps that launch kernels, move memory and call another pipeline.
#include <algorithm>
#include <memory>

#include "random_code.hpp"

namespace gyre::test::random {
namespace {

using Array = Writer::Array;

void set_r(Frame& frame, std::uint64_t value) { frame.variables[Frame::r] = integer(u32, value); }
std::uint64_t r_of(const Frame& frame) { return frame.variables[Frame::r].whole; }

/// Views of two arrays, of one length.
struct ViewPair {
  std::string from_text, to_text;
  std::function<std::pair<View, View>(Frame&)> find;
};

std::vector<Number> launch(const Kernel& kernel, const Frame& caller, std::pair<View, View> buffers, const Number& n,
                           Words& queue) {
  Frame frame{.a = buffers.first, .c = buffers.second, .cells = caller.cells};
  frame.variables[Frame::n] = n;
  return kernel.run(frame, queue);
}

class PipelineWriter {
 public:
  PipelineWriter(Writer& writer, std::string std_module)
      : writer_(writer),
        ka_(shared(element_kernel(writer, "ka"))),
        kb_(shared(element_kernel(writer, "kb"))),
        kr_(shared(reducing_kernel(writer))),
        seed_(shared(seeding_kernel(writer))),
        drain_(shared(draining_kernel(writer))),
        truncates_(writer.one_in(2)),
        grows_(truncates_ && writer.one_in(2)),
        std_module_(std::move(std_module)) {}

  Program program() {
    const Statement inner = inner_body();
    inner_ = inner.run;
    const Statement outer = outer_body();
    return {spell(std_module_.empty() ? "" : spell("use std.", std_module_, ";\n"), *ka_, *kb_, *kr_, *seed_, *drain_,
                  "pipeline inner(a: [u32], c: mut [u32], cells: mut [u64], n: u32) -> (d: [u32; len(a)], r: u32) {\n",
                  inner, "}\n",
                  "pipeline p(a: [u32], n: u32) -> (c: [u32; len(a)], d: [u32; len(a)], cells: [u64; 8], r: u32) {\n",
                  outer, "}\n"),
            [run = outer.run](Frame& frame) {
              frame.arrays.assign(2, Words(frame.a.size()));
              run(frame);
            }};
  }

 private:
  using KernelPtr = std::shared_ptr<const Kernel>;
  static KernelPtr shared(Kernel kernel) { return std::make_shared<const Kernel>(std::move(kernel)); }

  void begin_pipeline(bool owns_c) {
    writer_.place = Writer::Pipeline;
    writer_.variables.clear();
    writer_.declare("n", u32, false, true);
    writer_.declare("r", u32, true);
    writer_.arrays = {{"c", 0, owns_c}, {"d", 1, true}};
    writer_.effect = [this](bool in_loop) { return step(in_loop); };
  }

  /// Adds a statement that shrinking may leave out.
  void add(std::vector<Statement>& statements, const std::function<Statement()>& write) {
    const bool keeps = writer_.keeps_next_statement();
    Statement next = write();
    if (keeps) statements.push_back(std::move(next));
  }

  Statement inner_body() {
    begin_pipeline(false);
    std::vector<Statement> body{action("var own: [u32; 4];\n", [](Frame&) {})};
    add(body, [&] { return memory_step(); });
    add(body, [&] { return early_exit(false); });
    body.push_back(block(writer_, 0, false));
    return sequence(body);
  }

  Statement outer_body() {
    begin_pipeline(true);
    owes_std_call_ = !std_module_.empty();
    std::vector<Statement> body{
        action(spell("var q: queue<u32>(", grows_ ? "2" : "len(a)", ");\nvar own: [u32; 4];\n"), [](Frame&) {})};
    add(body, [&] { return call(ka_, "ka", whole_input(), read(writer_.variables[Frame::n])); });
    if (writer_.one_in(2)) add(body, [&] { return array_step(false); });
    body.push_back(block(writer_, 2, false));
    if (owes_std_call_) add(body, [&] { return only_std_call(); });
    add(body, [&] { return array_step(false); });
    return sequence(body);
  }

  // Arrays and views. All arrays are declared with the length of `a`, or grow, so that any two can be swapped.

  Array own_array() {
    Array array = writer_.any_array();
    return array.is_own ? array : own_array();
  }

  Array other_than(const Array& array) {
    return writer_.arrays[(array.slot + 1 + writer_.pick(writer_.arrays.size() - 1)) % writer_.arrays.size()];
  }

  static ViewPair whole_input() {
    return {"a", "c", [](Frame& frame) { return std::pair(frame.a, View(frame.arrays[0])); }};
  }

  /// Where no array is truncated the lengths are left to be equal, so that the host knows them.
  ViewPair views(const Array& from, const Array& to) {
    const std::size_t first = writer_.one_in(3) ? 1 : 0;
    const std::string end = truncates_ ? spell("min(len(", from.name, "), len(", to.name, "))") : "";
    const std::string range = first == 0 && end.empty() ? "" : spell("[", first, "..", end, "]");
    return {from.name + range, to.name + range, [first, from, to](Frame& frame) {
              const View a = frame.arrays[from.slot];
              const View b = frame.arrays[to.slot];
              const std::size_t shorter = std::min(a.size(), b.size());
              return std::pair(part(a, first, shorter), part(b, first, shorter));
            }};
  }

  ViewPair any_views() {
    const Array from = writer_.any_array();
    return views(from, other_than(from));
  }

  /// A constant, or a value that only the host or only the device knows.
  Expression any_word() {
    if (writer_.one_in(3)) return constant(u32, 1 + writer_.pick(100));
    return writer_.one_in(2) ? host_value(writer_) : read(writer_.variables[Frame::r]);
  }

  // Steps that move memory, or change which memory an array names.

  Statement fill(const Array& array) {
    const Expression word = any_word();
    const std::size_t form = writer_.pick(3);
    const std::string range =
        std::array{std::string(), std::string("[1..]"), spell("[..len(", array.name, ") / 2]")}[form];
    return action(spell("fill(", array.name, range, ", ", word, ");\n"), [=](Frame& frame) {
      const View whole = frame.arrays[array.slot];
      std::ranges::fill(part(whole, form == 1 ? 1 : 0, form == 2 ? whole.size() / 2 : whole.size()),
                        word.evaluate(frame).word());
    });
  }

  static Statement copy(const ViewPair& pair) {
    return action(spell("copy(", pair.to_text, ", ", pair.from_text, ");\n"), [pair](Frame& frame) {
      const auto [from, to] = pair.find(frame);
      std::ranges::copy(from, to.begin());
    });
  }

  /// Its view may be out of range. The host can tell that, but must report it only if the step is reached.
  Statement risky_fill(const Array& array) {
    const Expression first = operation(operation(host_value(writer_), "%", 3), "*", 400);
    return action(spell("fill(", array.name, "[", first, "..], 5);\n"), [=](Frame& frame) {
      const View whole = frame.arrays[array.slot];
      std::ranges::fill(part(whole, first.evaluate(frame).whole, whole.size()), 5);
    });
  }

  Statement memory_step() {
    if (writer_.one_in(8)) return risky_fill(writer_.any_array());
    return writer_.one_in(2) ? fill(writer_.any_array()) : copy(any_views());
  }

  Statement swap(const Array& a) {
    const Array b = other_than(a);
    if (!b.is_own) return memory_step();
    return action(spell("swap(", a.name, ", ", b.name, ");\n"),
                  [a, b](Frame& frame) { frame.arrays[a.slot].swap(frame.arrays[b.slot]); });
  }

  /// Takes off at most a quarter, so that arrays last through loops. Now and then it asks for too much.
  Statement truncate(const Array& array) {
    const Expression length{spell("len(", array.name, ")"), &u64,
                            [slot = array.slot](Frame& frame) { return Number{&u64, frame.arrays[slot].size()}; }};
    const Expression most = operation(operation(length, "/", 4), "+", 1);
    Expression shorter = operation(length, "-", operation(converted(u64, any_word()), "%", most));
    if (writer_.one_in(4)) shorter = writer_.one_in(10) ? constant(u64, 500) : operation(length, "min", 300);
    return action(spell("truncate(", array.name, ", ", shorter, ");\n"), [slot = array.slot, shorter](Frame& frame) {
      Words& words = frame.arrays[slot];
      words.resize(part(words, 0, shorter.evaluate(frame).whole).size());
    });
  }

  /// Below 1,500, and unknown to the host, which cannot even bound it.
  Expression computed_length() {
    const std::size_t cell = writer_.pick(8);
    const Expression word{spell("cells[", cell, "]"), &u64,
                          [cell](Frame& frame) { return Number{&u64, frame.cells[cell]}; }};
    return operation(operation(operation(word, "+", converted(u64, any_word())), "%", 1499), "+", 1);
  }

  /// A view from before must still show the array's first element.
  Statement resize(const Array& array) {
    const Expression length = writer_.one_in(4) ? constant(u64, 1 + writer_.pick(1500)) : computed_length();
    const std::string text =
        spell("if true { let head = ", array.name, "[..1]; resize(", array.name, ", ", length, "); head[0] += 1; }\n");
    return action(text, [slot = array.slot, length](Frame& frame) {
      element(frame.arrays[slot], 0);
      frame.arrays[slot].resize(length.evaluate(frame).whole);
      frame.arrays[slot][0] += 1;
    });
  }

  Statement reshape(const Array& array) {
    if (!truncates_ || writer_.one_in(4)) return swap(array);
    std::vector<Statement> steps;
    add(steps, [&] { return grows_ && !writer_.one_in(3) ? resize(array) : truncate(array); });
    if (!writer_.one_in(3)) add(steps, [&] { return swap(array); });
    return sequence(steps);
  }

  /// Declares an array, which lasts to the end of the block. Mostly it is written from another and swapped with one.
  Statement new_array() {
    const Array from = writer_.any_array();
    const Array made = writer_.arrays.emplace_back(Array{writer_.new_name("t"), writer_.arrays.size(), true});
    const Expression usual{"len(a)", &u64, [](Frame& frame) { return Number{&u64, frame.a.size()}; }};
    const Expression length = grows_ && writer_.one_in(2) ? computed_length() : usual;
    std::vector<Statement> steps{
        action(spell("var ", made.name, ": [u32; ", length, "];\n"), [slot = made.slot, length](Frame& frame) {
          frame.arrays.resize(slot + 1);
          frame.arrays[slot].assign(length.evaluate(frame).whole, 0);
        })};
    add(steps, [&] { return writer_.one_in(4) ? element_call(views(from, made)) : copy(views(from, made)); });
    if (!writer_.one_in(4)) add(steps, [&] { return reshape(made); });
    return sequence(steps);
  }

  /// A variable names an array, and then one that each round makes from the last.
  Statement renaming(const Array& array) {
    const Expression rounds = operation(any_word(), "%", 4);
    const std::string text =
        spell("if true { var held = ", array.name, "; held[0] ^= 1; for round in 0..", rounds,
              " { var made: [u32; len(held)]; made[0] += 3 * held[0] + 1; held = made; }", " r += held[0]; }\n");
    return action(text, [=](Frame& frame) {
      std::uint32_t first = element(frame.arrays[array.slot], 0) ^= 1;
      for (std::uint64_t left = rounds.evaluate(frame).whole; left > 0; --left) first = 3 * first + 1;
      set_r(frame, r_of(frame) + first);
    });
  }

  /// A jump that the host decides, and then a step that it must skip.
  Statement early_exit(bool in_loop) {
    std::vector<Statement> steps;
    add(steps, [&] { return jump_if(writer_, host_condition(writer_), in_loop); });
    add(steps, [&] { return writer_.one_in(5) ? element_call(any_views()) : memory_step(); });
    return sequence(steps);
  }

  /// A loop of the steps that a loop makes hard.
  Statement array_loop() {
    return loop(writer_, [&] {
      const std::size_t outer = writer_.arrays.size();
      std::vector<Statement> steps;
      add(steps, [&] { return writer_.one_in(2) ? new_array() : early_exit(true); });
      if (writer_.one_in(3)) add(steps, [&] { return reshape(own_array()); });
      writer_.arrays.resize(outer);
      return sequence(steps);
    });
  }

  Statement array_step(bool in_loop) {
    switch (writer_.pick(9)) {
      case 8: return renaming(own_array());
      case 0: return memory_step();
      case 1:
      case 2: return reshape(own_array());
      case 3:
      case 4: return early_exit(in_loop);
      case 5: return inner_ && writer_.one_in(2) ? inner_call() : new_array();
      default: return in_loop ? new_array() : array_loop();
    }
  }

  // Steps that call.

  static Statement call(const KernelPtr& kernel, const char* name, const ViewPair& pair, const Expression& n) {
    return action(spell(name, "(", pair.from_text, ", ", pair.to_text, ", cells, ", n, ");\n"), [=](Frame& frame) {
      Words no_queue;
      launch(*kernel, frame, pair.find(frame), n.evaluate(frame), no_queue);
    });
  }

  Statement element_call(const ViewPair& pair) { return call(kb_, "kb", pair, value(writer_, u32, 1)); }

  Statement reducing_call() {
    const ViewPair pair = any_views();
    const Expression n = value(writer_, u32, 1);
    return action(spell("if true { let (sum, top, any) = kr(", pair.from_text, ", ", pair.to_text, ", cells, ", n,
                        "); r += u32(sum) ^ u32(top) ^ u32(any); }\n"),
                  [kernel = kr_, pair, n](Frame& frame) {
                    Words no_queue;
                    std::uint64_t mixed = 0;
                    for (const Number& result : launch(*kernel, frame, pair.find(frame), n.evaluate(frame), no_queue))
                      mixed ^= convert(u32, result).whole;
                    set_r(frame, r_of(frame) + mixed);
                  });
  }

  Statement queue_calls() {
    const Expression n = value(writer_, u32, 1);
    const char* const room = grows_ && writer_.one_in(2) ? "reserve(q, len(c)); " : "";
    return action(spell(room, "seed(c, q, cells, ", n, "); while len(q) > 0 { r += drain(a, q, cells, r); }\n"),
                  [seed = seed_, drain = drain_, n](Frame& frame) {
                    Words queue;
                    launch(*seed, frame, {frame.arrays[0], {}}, n.evaluate(frame), queue);
                    while (!queue.empty()) {
                      const Number total = launch(*drain, frame, {frame.a, {}}, frame.variables[Frame::r], queue)[0];
                      set_r(frame, r_of(frame) + total.whole);
                    }
                  });
  }

  Statement inner_call() {
    const Array lent = writer_.any_array();
    const Array target = other_than(lent);
    const Expression n = writer_.one_in(4) ? value(writer_, u32, 1) : host_value(writer_);
    const std::string shorter = spell("[..min(len(made), len(", target.name, "))]");
    return action(spell("if true { let (made, got) = inner(a, ", lent.name, ", cells, ", n, "); r ^= got; copy(",
                        target.name, shorter, ", made", shorter, "); }\n"),
                  [run = inner_, lent, target, n](Frame& frame) {
                    Frame callee{
                        .a = frame.a, .cells = frame.cells, .arrays = {frame.arrays[lent.slot], Words(frame.a.size())}};
                    callee.variables[Frame::n] = n.evaluate(frame);
                    run(callee);
                    frame.arrays[lent.slot] = callee.arrays[0];
                    set_r(frame, r_of(frame) ^ r_of(callee));
                    Words& to = frame.arrays[target.slot];
                    std::copy_n(callee.arrays[1].begin(), std::min(callee.arrays[1].size(), to.size()), to.begin());
                  });
  }

  Statement only_std_call() {
    owes_std_call_ = false;
    return std_call(writer_, std_module_);
  }

  Statement scalar_step() {
    if (writer_.one_in(2)) {
      return action("r ^= u32(cells[n & 7]);\n",
                    [](Frame& frame) { set_r(frame, r_of(frame) ^ frame.cells[frame.variables[Frame::n].whole & 7]); });
    }
    return action("r = r * 3 + c[0];\n",
                  [](Frame& frame) { set_r(frame, r_of(frame) * 3 + element(frame.arrays[0], 0)); });
  }

  Statement step(bool in_loop) {
    const bool is_outer = static_cast<bool>(inner_);
    if (owes_std_call_ && writer_.one_in(2)) return only_std_call();
    switch (writer_.pick(12)) {
      case 0: return scalar_step();
      case 1: return reducing_call();
      case 2: return is_outer ? queue_calls() : scalar_step();
      case 3: return call(ka_, "ka", whole_input(), value(writer_, u32, 1));
      case 4:
      case 5:
      case 6: return element_call(any_views());
      case 7: return is_outer ? inner_call() : memory_step();
      default: return array_step(in_loop);
    }
  }

  Writer& writer_;
  KernelPtr ka_, kb_, kr_, seed_, drain_;
  bool truncates_, grows_;
  std::string std_module_;
  bool owes_std_call_ = false;
  std::function<Flow(Frame&)> inner_;  ///< Runs the pipeline `inner`, once that is written.
};

}  // namespace

Program whole_program(Writer& writer, const std::string& std_module) {
  return PipelineWriter(writer, std_module).program();
}

}  // namespace gyre::test::random
