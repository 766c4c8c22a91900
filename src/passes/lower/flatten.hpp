#pragma once

#include <map>
#include <variant>

#include "passes/lower/in_place.hpp"
#include "passes/lower/lengths.hpp"
#include "passes/lower/moves.hpp"
#include "passes/lower/places.hpp"
#include "passes/lower/pushes.hpp"

namespace gyre::passes {

/// The state of `flatten`. Each of its parts has a file, which is named below.
class Flattener : Places {
 public:
  /// `unbounded` has the arrays and queues that are known to have a length which the host cannot bound. If run() adds
  /// to it, the code that it gives is of no use.
  Flattener(const ir::Function& inlined, const Lowering& lowering, LoweredEntry& lowered,
            std::set<std::uint32_t>& unbounded);
  ir::Function run();

 private:
  using Value = ir::Value;

  struct Axis {
    Value extent, stride;    ///< Both u64. The stride counts units of the element's alignment, and wraps if negative.
    std::size_t number = 0;  ///< As the program counts it, for messages.
    std::size_t side = 0;    ///< Of its view's Box.
  };
  /// Which elements a view has, of the array with a shape that it was cut from.
  struct Box {
    struct Side {
      Value stride, begin, end;
    };
    Value address;  ///< Of that array's first element.
    std::vector<Side> sides;
  };
  /// A buffer.
  struct View {
    Place start;   ///< Of its first element, whose type it has. Its guard fails if taking the view was a fault.
    Value length;  ///< Or the first extent.
    std::string name;
    std::uint32_t origin = 0;  ///< The instruction that declares the memory: different ones never overlap.
    bool is_whole = false;     ///< It is its origin as it is now, not a view taken earlier.
    std::vector<Axis> axes{};  ///< None if it is flat.
    Box box{};
    Value root_cell{};  ///< If its memory may move: where that is now.
  };
  /// A pipeline's array, or a name for one. It has cells only for what a swap, a truncate, an assignment or growth
  /// changes.
  struct LocalArray {
    Value address_cell, length_cell, room_cell;
    std::vector<Value> extent_cells;
  };
  /// Values, or cells. Only memory that grows has a room: the elements that it can hold.
  struct Memory {
    Value address{}, room{};
  };
  /// Cells that may have the address of memory that grows.
  struct Holder {
    std::uint32_t needed_until;  ///< An instruction of the inlined code.
    Memory cells;
  };

  /// A queue's items wait at `front`. If a kernel ever takes them, they stay where they are and `back` takes over.
  struct Queue {
    Type element;
    std::string name;
    std::uint32_t number = 0;  ///< Among the program's queues.
    Value first_capacity{}, first_front{}, capacity_cell{}, count_cell{}, front_cell{}, back_cell{};
  };
  /// How the kernel now open pushes to one queue.
  struct Pushes {
    ir::Location where;
    Value tally{}, counter{}, waiting{}, capacity{};
    Place items{};
  };
  /// A launch that runs again if it fills a queue.
  struct Attempts {
    Value loop, is_harmless;
    std::vector<Value> total_cells;
  };

  // flatten.cpp: values and checks.
  static std::string display_name(const std::string& name);

  void survey();
  void instruction(std::uint32_t at);
  void parameters();
  void check(Value holds, std::vector<std::string> texts, std::string remedy, std::initializer_list<Value> shown = {},
             ErrorKind kind = ErrorKind::Fault);
  Value as_index(Value old);
  View view_of(Value old);
  Value at_most(Value length, Value ceiling);
  Place place_of(Value old);
  Place locate(std::span<const Value> steps);
  Place locate_bytes(std::uint32_t at, Type type);
  void define(std::uint32_t at, const Place& from);
  void declare(std::uint32_t at);
  Value scalar_cell(Value root);
  void declare_shared(std::uint32_t at);
  void make(std::uint32_t at);
  void atomic(std::uint32_t at);
  void contribute(std::uint32_t at);
  void print(std::uint32_t at);
  void exchange(std::uint32_t at);
  void checked_arithmetic(std::uint32_t at);
  void open_loop(std::uint32_t at);

  // flatten_shapes.cpp
  std::vector<Axis> axes_of(const View& view);
  /// Makes the view an array of its own with these axes.
  void give_axes(View& view, std::vector<Axis> axes);
  std::vector<Axis> dense_axes(Type element, std::span<const Value> extents);
  Value element_count(const View& view);
  Value is_contiguous(const View& view);
  /// The flat view of all the memory from a view's lowest element to its highest.
  View bounds_of(const View& view);
  Place step_along(Place place, Value index, const Axis& axis);
  static std::string describe(const View& view, const Axis& axis);
  Place index_axis(const Place& from, const View& view, const Axis& axis, Value old_index);
  Value as_extent(Value value, const std::string& name);
  void conform(std::uint32_t at);
  View slice(View view, std::uint32_t at);
  View pick(View view, std::uint32_t at);
  View flat(View view);
  View reshape(View view, std::uint32_t at);
  View borrow(std::uint32_t at);
  void take_view(std::uint32_t at);
  static void rename(View& view, const std::string& name);

  // flatten_overlaps.cpp
  Value have_disjoint_bounds(const View& a, const View& b);
  Value have_disjoint_boxes(const View& a, const View& b);
  Value are_same(const View& a, const View& b);
  void require_apart(const View& a, const View& b, bool may_be_same);

  // flatten_pipeline.cpp: what only pipelines do.
  Value address_of(const View& view);
  Memory free_memory(std::uint32_t array, Value length);
  void clear(Value address, Value length, Type element);
  void declare_array(std::uint32_t at);
  void map_elements(std::string_view name, View target, std::variant<Place, View> from);
  void choose_transfer(Value condition, const std::function<void()>& in_one_piece,
                       const std::function<void()>& by_element);
  void fill(const View& target, const Place& value);
  Value require_same_shape(std::string_view action, const View& a, std::string_view joint, const View& b,
                           const std::string& remedy);
  void copy_buffer(View to, const View& from);
  void swap(std::uint32_t at);
  void truncate_array(std::uint32_t at);
  void output_results();
  void output_view(const View& view);

  // flatten_growth.cpp
  [[nodiscard]] bool grows(std::uint32_t origin) const;
  [[nodiscard]] std::uint32_t family_of(std::uint32_t origin) const;
  [[nodiscard]] bool has_own_memory(std::uint32_t origin) const;
  void declare_growing_memory();
  Value first_room(Value length, std::uint64_t least);
  Value begin_growing(std::uint32_t origin, const Memory& cells, Value twin_cell, Value room);
  Memory declare_holder(std::uint32_t at, const Memory& values);
  void keep_view(std::uint32_t at, View view);
  void follow_moves(View& view);
  void make_room(std::uint32_t at, std::uint32_t origin, const Memory& cells, Value wanted);
  Value wanted_length(std::uint32_t at);
  void resize_array(std::uint32_t at);
  void reserve(std::uint32_t at, std::uint32_t origin, Value more_items);

  // flatten_names.cpp
  void declare_name(std::uint32_t at);
  View named_view(std::uint32_t name, Value address, std::span<const Value> extents);
  void assign_name(std::uint32_t at);

  // flatten_launches.cpp
  std::vector<Touch> require_arguments_apart(std::uint32_t region);
  Value require_countable(std::span<const Value> extents, std::string_view what);
  Value axis_length(Value old);
  void list_view(View& view, bool at_own_index);
  void list_span(Value& root, Value address, Value length, ir::Footprint footprint, const std::string& name);
  void list_value(Place& place, const std::string& name);
  void list_values_in_memory(std::uint32_t region);
  void open_domain(ir::Op op, std::vector<Value> extents, std::uint64_t lanes, std::string_view name);
  void point_at_spans();
  std::uint32_t open_launch(std::uint32_t at);
  void count_from_starts(std::uint32_t region);
  void close_launch();

  // flatten_tallies.cpp: queues and reductions.
  void declare_queue(std::uint32_t at, Value capacity, Value first_items);
  Value capacity_of(const Queue& queue);
  void fill_queue_parameter(std::uint32_t at);
  View waiting_items(std::uint32_t origin);
  void take(std::uint32_t at);
  void push(std::uint32_t at);
  void set_count(const Queue& queue, Value wanted);
  Value tally(std::size_t words, std::string_view name);
  void open_attempts(std::uint32_t region, std::span<const Touch> touches);
  void close_attempts(std::uint32_t region, std::vector<Value>& totals);
  void open_tallies(std::uint32_t region);
  void list_queue_spans();
  void close_tallies(std::uint32_t region);
  void merge(std::uint32_t at);
  void other(std::uint32_t at);

  ir::Regions regions_;
  std::set<std::uint32_t>& unbounded_;
  Moves moves_;
  Pushers pushers_;
  bool may_pause_;
  std::vector<bool> needs_memory_;
  std::vector<bool> changes_address_;  ///< Of an array with partners, or a queue whose items a kernel takes.
  std::unordered_map<std::uint32_t, Place> places_;
  std::unordered_map<std::uint32_t, Place> outer_places_;  ///< What the open launch's listed values are outside it.
  std::unordered_map<std::uint32_t, View> views_;
  std::unordered_map<std::uint32_t, LocalArray> arrays_;
  std::vector<std::uint32_t> binds_;        ///< Of the kernel about to start.
  std::map<std::uint32_t, Queue> queues_;   ///< By the instruction that declares each.
  std::map<std::uint32_t, Pushes> pushes_;  ///< By the same.
  std::vector<Value*> listed_roots_;        ///< Each is a Span until its launch opens, and then the Pointer to it.
  std::vector<std::uint32_t> queue_binds_, partials_;
  std::vector<Place> reduced_;  ///< The results of the last kernel.
  std::optional<Attempts> attempts_;
  std::map<std::uint32_t, std::vector<Memory>> growing_;  ///< The cells of each growing array's or queue's own memory.
  std::map<std::uint32_t, std::vector<Holder>> holders_;  ///< By family_of().
  std::vector<std::uint32_t> needed_until_;               ///< For each instruction, if any memory grows.
  Lengths lengths_;
  Value reduction_tally_, iteration_limit_;
  std::string owner_;
  std::size_t shared_bytes_ = 0;
};

}  // namespace gyre::passes
