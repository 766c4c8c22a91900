#include "ir/verify.hpp"

#include <algorithm>

#include "ir/typing.hpp"
#include "support/text.hpp"

namespace gyre::ir {
namespace {

class Verifier {
 public:
  Verifier(const Function& function, std::string_view author)
      : function_(function), author_(author), scope_of_(function.size()) {}

  void run() {
    for (at_ = 0; at_ < function_.size(); ++at_) {
      const Inst& inst = function_.code[at_];
      require(inst.op == function_.ops[at_], "is listed under another op");
      const int expected = info(inst.op).operands;
      require(expected == any || inst.operand_count == static_cast<std::uint32_t>(expected),
              "has the wrong operand count");
      require((inst.op == Op::Param) == (at_ < function_.parameter_count()), "is out of place: parameters come first");
      for (const Value operand : function_.operands(at_)) {
        require(is_visible(operand), "uses a value outside the block that made it");
      }
      if (is_pure(inst.op)) {
        require(pure_types_fit(function_, at_), "has operands of the wrong type");
      } else {
        if (!belongs_to(inst.op, function_.level))
          refuse(concat("is no op of the ", name_of(function_.level), " level"));
        require(types_fit(function_, at_), "has operands of the wrong type");
        check_position(inst);
        if (info(inst.op).effect >= Effect::Opens) track_regions(inst.op);
      }
      scope_of_[at_] = open_.back().id;
    }
    if (open_.size() > 1) {
      at_ = open_.back().opener;
      refuse("is never closed");
    }
  }

 private:
  static constexpr std::uint32_t none = Value::none;

  struct Scope {
    std::uint32_t opener, id;
    bool holds_region = false;
  };

  void require(bool holds, const char* otherwise) const {
    if (!holds) refuse(otherwise);
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    const Inst& inst = function_.code[at_];
    fail(inst.where, concat("in ", author_, ": operation ", at_, " (`", info(inst.op).spelling, "`) ", problem),
         "mend the code that built it");
  }

  [[nodiscard]] bool is_visible(Value value) const {
    if (value.is_constant()) return !value.is_pooled() || value.id - Value::pooled < function_.constants.size();
    return value.id < at_ && is_open_[scope_of_[value.id]] != 0;
  }

  void open_scope(std::uint32_t opener) {
    open_.back().holds_region = true;
    open_.push_back({opener, static_cast<std::uint32_t>(is_open_.size())});
    is_open_.push_back(1);
  }

  void track_regions(Op op) {
    const bool divides = op == Op::Else || op == Op::Otherwise;
    if (divides || closes_region(op)) {
      require(open_.size() > 1, "is in no region");
      const Scope closed = open_.back();
      const Op opened_by = function_.code[closed.opener].op;
      const bool fits = op == Op::End ? opened_by != Op::When && opened_by != Op::Otherwise && opened_by != Op::Combine
                        : op == Op::Else     ? opened_by == Op::If
                        : op == Op::Combined ? opened_by == Op::Combine
                                             : opened_by == (op == Op::Chosen ? Op::Otherwise : Op::When);
      require(fits, "does not belong to the region around it");
      is_open_[closed.id] = 0;
      open_.pop_back();
      if (closed.opener == domain_) {
        domain_ = none;
        launch_end_ = at_;
      }
    }
    if (is_domain(op)) domain_ = at_;
    if (divides || opens_region(op)) open_scope(at_);
  }

  [[nodiscard]] Value operand(std::size_t which) const { return function_.operands(at_)[which]; }
  [[nodiscard]] bool is_directly_in(Op region) const {
    return open_.size() > 1 && function_.ops[open_.back().opener] == region;
  }

  void require_in_pipeline() const {
    require(function_.kind == FunctionKind::Pipeline && domain_ == none, "can stand only in a pipeline's own code");
  }

  void check_combine() const {
    for (const std::uint32_t side : {0U, 1U}) {
      const std::uint32_t index = at_ + 1 + side;
      require(index < function_.size() && function_.ops[index] == Op::Index && function_.code[index].immediate == side,
              "must be followed by an Index for each of its two values");
    }
  }

  void check_merge() const {
    const bool is_in_spread = is_directly_in(Op::For) && function_.code[open_.back().opener].is_spread();
    require((is_directly_in(Op::Map) || is_in_spread) && !open_.back().holds_region,
            "must be the first region of a map or a spread");
  }

  void check_other() const {
    require(is_directly_in(Op::Merge) && std::ranges::count(function_.operands(open_.back().opener), operand(0)) != 0,
            "must stand in the Merge of its cell");
  }

  void check_total() {
    require(launch_end_ + 1 == at_ && operand(0).id < launch_end_,
            "must come straight after its launch, or after another Total");
    launch_end_ = at_;
  }

  void check_pointer() const {
    require(domain_ != none && std::ranges::count(function_.spans(domain_), operand(0)) != 0,
            "names no Span of its launch");
  }

  void check_access_in_launch(const Inst& inst) const {
    const Value root = operand(0);
    if (function_.is(root, Op::Shared) || function_.is(root, Op::Private)) return;
    if (function_.is(root, Op::Table)) return require(inst.op == Op::Read, "changes a constant");
    require(function_.is(root, Op::Pointer), "touches memory that its launch does not list");
    const Footprint listed = function_[function_.operand(root, 0)].footprint();
    require((listed.is_read || !reads_memory(inst)) && (listed.is_written || !writes_memory(inst)),
            "touches a view in a way that its launch does not list");
  }

  void check_position(const Inst& inst) {
    const bool lists_memory = function_.level == Level::Flat;
    switch (inst.op) {
      case Op::ArrayVar:
      case Op::ArrayName:
      case Op::Assign:
      case Op::QueueVar:
      case Op::Fill:
      case Op::Copy:
      case Op::Swap:
      case Op::Resize:
      case Op::Truncate:
      case Op::Clear:
      case Op::Reserve:
      case Op::Bind:
      case Op::Span: GYRE_CASES(GYRE_OPS_UNTIL_ADDRESSED): return require_in_pipeline();
      case Op::ReducedArray:
        return require(function_.kind == FunctionKind::Kernel && domain_ == none, "must come before a kernel's domain");
      case Op::Map:
      case Op::Groups:
        require(function_.level != Level::Source || function_.kind == FunctionKind::Kernel,
                "can stand only in a kernel");
        [[fallthrough]];
      case Op::Persist:
      case Op::Take:
      case Op::Tally: return require(domain_ == none, "cannot stand within a domain");
      case Op::Index:
        return require(
            operand(0).id == open_.back().opener && (operand(0).id + 1 == at_ || function_.ops[at_ - 1] == Op::Index),
            "must come straight after its domain, or after another Index");
      case Op::Combine: return check_combine();
      case Op::Partial:
        return require(is_directly_in(Op::Map) && !open_.back().holds_region,
                       "must come before the first region of its map");
      case Op::Merge: return check_merge();
      case Op::Other: return check_other();
      case Op::Total: return check_total();
      case Op::Break:
      case Op::Continue: return require(domain_ == none || operand(0).id > domain_, "leaves its domain");
      case Op::Pointer: return lists_memory ? check_pointer() : void();
      case Op::Read:
      case Op::Write:
      case Op::Update: return lists_memory && domain_ != none ? check_access_in_launch(inst) : void();
      case Op::Table:
      case Op::Private: return require(domain_ != none || function_.level >= Level::Thread, "needs a domain around it");

      // The rest may stand wherever their operands are visible. `synchronise` has its own words for the lanes' ops.
      // clang-format off
      GYRE_CASES(GYRE_PURE_OPS): GYRE_CASES(GYRE_OPS_UNTIL_THREAD): GYRE_CASES(GYRE_SHAPE_OPS):
      case Op::Contribute: case Op::GroupReduce: case Op::GroupScan:
      case Op::Call: case Op::Result: case Op::Return: case Op::When: case Op::Otherwise: case Op::Chosen:
      case Op::Combined: case Op::Accumulate: case Op::Reduced: case Op::SharedVar: case Op::Make: case Op::Load:
      case Op::Store: case Op::Atomic: case Op::Borrow: case Op::View: case Op::Len: case Op::LoadAt: case Op::StoreAt:
      case Op::Assert: case Op::Print: case Op::Push: case Op::Param: case Op::Var: case Op::Get: case Op::Set:
      case Op::If: case Op::Else: case Op::Loop: case Op::Block: case Op::End: case Op::Shared: case Op::Word:
      case Op::Fence: case Op::Barrier: case Op::GroupAny: case Op::GroupCount: case Op::Broadcast:
      case Op::WarpBarrier: case Op::Ballot: case Op::Shuffle: case Op::Match: case Op::WarpReduce: case Op::WarpScan:
      case Op::Peers: case Op::PeerShuffle: case Op::Register: case Op::SetCondition: case Op::Dispatch: return;
        // clang-format on
    }
  }

  const Function& function_;
  std::string_view author_;
  std::uint32_t at_ = 0;
  std::uint32_t domain_ = none;      ///< The one that is open.
  std::uint32_t launch_end_ = none;  ///< The End of the last domain, or the last of the Totals after it.
  std::vector<std::uint32_t> scope_of_;
  std::vector<std::uint8_t> is_open_{1};
  std::vector<Scope> open_{{0, 0}};
};

}  // namespace

void verify(const Function& function, std::string_view author) { Verifier(function, author).run(); }

}  // namespace gyre::ir
