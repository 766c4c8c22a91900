#pragma once

// Every op, one to a row: its name, the first level that has it, its spelling, form, operand count and effect, and for
// some a type rule and a precedence. A comment gives the (operands), and what the immediate holds. The list that a
// row stands in says which level is the last to have it. ops.hpp explains the levels and the columns.

// clang-format off

/// Pure ops, which every level has. On any number:
#define GYRE_NUMBER_OPS(X)                                                                                             \
  X(Add,          Source,  "+",               Infix,   2,   Pure, Rule::Number, 9)                                     \
  X(Sub,          Source,  "-",               Infix,   2,   Pure, Rule::Number, 9)                                     \
  X(Mul,          Source,  "*",               Infix,   2,   Pure, Rule::Number, 10)                                    \
  X(Div,          Source,  "/",               Infix,   2,   Pure, Rule::Number, 10) /* x / 0 is 0 after its Check */   \
  X(Neg,          Source,  "-",               Prefix,  1,   Pure, Rule::Number, 11)                                    \
  X(Min,          Source,  "min",             Builtin, 2,   Pure, Rule::Number)                                        \
  X(Max,          Source,  "max",             Builtin, 2,   Pure, Rule::Number)                                        \
  X(Abs,          Source,  "abs",             Builtin, 1,   Pure, Rule::Number)

/// On integers, and the bitwise ones on bools too:
#define GYRE_INTEGER_OPS(X)                                                                                            \
  X(Rem,          Source,  "%",               Infix,   2,   Pure, Rule::Integer, 10)                                   \
  X(And,          Source,  "&",               Infix,   2,   Pure, Rule::Bits, 7)                                       \
  X(Or,           Source,  "|",               Infix,   2,   Pure, Rule::Bits, 5)                                       \
  X(Xor,          Source,  "^",               Infix,   2,   Pure, Rule::Bits, 6)                                       \
  X(Not,          Source,  "!",               Prefix,  1,   Pure, Rule::Bits, 11)                                      \
  X(Shl,          Source,  "<<",              Infix,   2,   Pure, Rule::Integer, 8)                                    \
  X(Shr,          Source,  ">>",              Infix,   2,   Pure, Rule::Integer, 8)                                    \
  X(Rotl,         Source,  "rotl",            Builtin, 2,   Pure, Rule::Integer)                                       \
  X(Rotr,         Source,  "rotr",            Builtin, 2,   Pure, Rule::Integer)                                       \
  X(Popcount,     Source,  "popcount",        Builtin, 1,   Pure, Rule::Integer)                                       \
  X(Clz,          Source,  "clz",             Builtin, 1,   Pure, Rule::Integer)                                       \
  X(Ctz,          Source,  "ctz",             Builtin, 1,   Pure, Rule::Integer)                                       \
  X(ReverseBits,  Source,  "reverse_bits",    Builtin, 1,   Pure, Rule::Integer)                                       \
  X(MulHigh,      Source,  "mul_high",        Builtin, 2,   Pure, Rule::Integer)

/// On floats:
#define GYRE_FLOAT_OPS(X)                                                                                              \
  X(Fma,          Source,  "fma",             Builtin, 3,   Pure, Rule::Float)                                         \
  X(Sqrt,         Source,  "sqrt",            Builtin, 1,   Pure, Rule::Float)                                         \
  X(Floor,        Source,  "floor",           Builtin, 1,   Pure, Rule::Float)                                         \
  X(Ceil,         Source,  "ceil",            Builtin, 1,   Pure, Rule::Float)                                         \
  X(Trunc,        Source,  "trunc",           Builtin, 1,   Pure, Rule::Float)                                         \
  X(Round,        Source,  "round",           Builtin, 1,   Pure, Rule::Float)                                         \
  X(RoundEven,    Source,  "round_even",      Builtin, 1,   Pure, Rule::Float)                                         \
  X(Flush,        Source,  "flush_subnormal", Builtin, 1,   Pure, Rule::Single)                                        \
  X(HardwareExp2, Source,  "hardware_exp2",   Builtin, 1,   Pure, Rule::Single)                                        \
  X(HardwareLog2, Source,  "hardware_log2",   Builtin, 1,   Pure, Rule::Single)                                        \
  X(HardwareDiv,  Source,  "hardware_div",    Builtin, 2,   Pure, Rule::Single)                                        \
  X(HardwareSqrt, Source,  "hardware_sqrt",   Builtin, 1,   Pure, Rule::Single)                                        \
  X(HardwareRsqrt, Source, "hardware_rsqrt",  Builtin, 1,   Pure, Rule::Single)                                        \
  X(HardwareSin,  Source,  "hardware_sin",    Builtin, 1,   Pure, Rule::Single)                                        \
  X(HardwareCos,  Source,  "hardware_cos",    Builtin, 1,   Pure, Rule::Single)

/// Comparisons:
#define GYRE_COMPARISON_OPS(X)                                                                                         \
  X(Eq,           Source,  "==",              Infix,   2,   Pure, Rule::Equality, 4)                                   \
  X(Ne,           Source,  "!=",              Infix,   2,   Pure, Rule::Equality, 4)                                   \
  X(Lt,           Source,  "<",               Infix,   2,   Pure, Rule::Order, 4)                                      \
  X(Le,           Source,  "<=",              Infix,   2,   Pure, Rule::Order, 4)                                      \
  X(Gt,           Source,  ">",               Infix,   2,   Pure, Rule::Order, 4)                                      \
  X(Ge,           Source,  ">=",              Infix,   2,   Pure, Rule::Order, 4)

/// Those whose operands and result need not have one type:
#define GYRE_MIXED_TYPE_OPS(X)                                                                                         \
  X(Select,       Source,  "select",          Builtin, 3,   Pure, Rule::Own)                                           \
  X(Convert,      Source,  "convert",         Special, 1,   Pure, Rule::Own)                                           \
  X(Bitcast,      Source,  "bitcast",         Special, 1,   Pure, Rule::Own)

/// Calls, choices and the ways to combine a reduction, all of which `inline` writes out.
#define GYRE_OPS_UNTIL_SOURCE(X)                                                                                       \
  X(Call,         Source,  "call",            Special, any, Writes) /* (arguments); immediate: callee */               \
  X(Result,       Source,  "result",          Special, 1,   Local) /* (call); immediate: which */                      \
  X(Return,       Source,  "return",          Special, any, Marks)                                                     \
  /* `c ? a : b` is When(c), the code of a, Otherwise(when, a), the code of b, and Chosen(otherwise, b). */            \
  X(When,         Source,  "?",               Special, 1,   Opens, Rule::Own, 1)                                       \
  X(Otherwise,    Source,  ":",               Special, 2,   Marks, Rule::Own, 1)                                       \
  X(Chosen,       Source,  "chosen",          Special, 2,   Marks, Rule::Own, 1)                                       \
  /* A reduction is Combine(identity), an Index for each of two values, the code that combines them, and */            \
  /* Combined(combine, value). It belongs to the Map or the spread that comes next. */                                 \
  X(Combine,      Source,  "combine",         Special, 1,   Opens)                                                     \
  X(Combined,     Source,  "combined",        Special, 2,   Marks)                                                     \
  /* A reduction that the body indexes is an array, to whose elements Contribute adds. */                              \
  X(ReducedArray, Source,  "reduced_array",   Special, any, Writes) /* (extents); immediate: a pure Op */              \
  X(Accumulate,   Source,  "accumulate",      Builtin, 2,   Writes) /* (combined, value) */

/// Buffers with a shape, and ranges. A flat buffer can stand for one of a single axis.
#define GYRE_SHAPE_OPS(X)                                                                                              \
  X(Extent,       Source,  "extent",          Special, 1,   Local) /* (buffer); immediate: axis */                     \
  X(Conform,      Source,  "conform",         Special, any, Writes) /* (parameter, the extents it must have) */        \
  X(Slice,        Source,  "slice_axis",      Special, any, Writes) /* (buffer, begin, any end); axis */               \
  X(Pick,         Source,  "pick_on_axis",    Special, 2,   Writes) /* (buffer, index); immediate: axis */             \
  X(Transpose,    Source,  "transposed",      Special, 1,   Local)                                                     \
  X(Flat,         Source,  "flat",            Special, 1,   Writes)                                                    \
  X(Reshape,      Source,  "reshaped",        Special, any, Writes) /* (flat buffer, extents) */                       \
  X(Range,        Source,  "..",              Special, 2,   Local) /* (begin, end): an axis of a domain */

/// Aggregates, buffers and queues, which `flatten` turns into scalars and addresses. A place is a variable or a
/// buffer, and then an index for each axis or element, or a field's number, for each step into it.
#define GYRE_OPS_UNTIL_INLINED(X)                                                                                      \
  GYRE_SHAPE_OPS(X)                                                                                                    \
  X(SharedVar,    Source,  "shared",          Special, 0,   Writes) /* immediate: uninit */                            \
  X(ArrayVar,     Source,  "array",           Special, any, Writes) /* (extents); immediate: uninit */                 \
  X(ArrayName,    Source,  "name",            Special, any, Writes) /* (its first array), or () for any shape */       \
  X(Assign,       Source,  "assign",          Special, 2,   Writes) /* (an ArrayName, an array) */                     \
  X(Make,         Source,  "make",            Special, any, Local) /* (each member, or one for all elements) */        \
  X(Load,         Source,  "load",            Special, any, Writes) /* (place) */                                      \
  X(Store,        Source,  "store",           Special, any, Writes) /* (place, value) */                               \
  X(Atomic,       Source,  "atomic",          Special, any, Writes) /* (place, values); Access */                      \
  X(Contribute,   Source,  "contribute",      Special, any, Writes) /* (place, value); immediate: a pure Op */         \
  X(Borrow,       Source,  "borrow",          Special, any, Writes) /* (place): a fixed array as a buffer */           \
  X(View,         Source,  "view",            Special, 3,   Writes) /* (buffer, begin, end) */                         \
  X(Len,          Source,  "len",             Builtin, 1,   Local)                                                     \
  X(LoadAt,       Source,  "load",            Special, 2,   Writes) /* (buffer, index) */                              \
  X(StoreAt,      Source,  "store",           Builtin, 3,   Writes) /* (buffer, index, value) */                       \
  X(Assert,       Source,  "assert",          Special, 1,   Writes) /* (condition); immediate: text */                 \
  X(Print,        Source,  "print",           Special, any, Writes) /* (values); immediate: its first text */          \
  X(Fill,         Source,  "fill",            Builtin, 2,   Writes)                                                    \
  X(Copy,         Source,  "copy",            Builtin, 2,   Writes)                                                    \
  X(Swap,         Source,  "swap",            Builtin, 2,   Writes) /* once inlined, immediate: 1 if of a parameter */ \
  X(Resize,       Source,  "resize",          Builtin, 2,   Writes)                                                    \
  X(Truncate,     Source,  "truncate",        Builtin, 2,   Writes)                                                    \
  X(Bind,         Inlined, "bind",            Lowered, 1,   Writes) /* (buffer) as the next kernel's argument */       \
  /* A queue kernel is a Map over what Take gives, whose first statement loads its item. */                            \
  X(QueueVar,     Source,  "queue",           Special, 1,   Writes) /* (capacity) */                                   \
  X(Push,         Source,  "push",            Builtin, 2,   Writes)                                                    \
  X(Clear,        Source,  "clear",           Builtin, 1,   Writes)                                                    \
  X(Reserve,      Source,  "reserve",         Builtin, 2,   Writes)                                                    \
  X(Take,         Source,  "take",            Special, 1,   Writes) /* (queue): its items, which leave it */           \
  /* The result of a spread's (combined); once inlined, the last kernel's result number `immediate`. */                \
  X(Reduced,      Source,  "reduced",         Special, any, Local)

/// What a launch knows of its memory, and the operations of lanes that `synchronise` spells out.
#define GYRE_OPS_UNTIL_FLAT(X)                                                                                         \
  X(Span,         Flat,    "span",            Lowered, 2,   Local) /* (address, length): a view; Footprint */          \
  X(Table,        Flat,    "table",           Lowered, 1,   Local) /* (address) of constants */                        \
  X(Broadcast,    Source,  "group_broadcast", Builtin, 2,   Writes) /* (value, lane) */                                \
  X(GroupReduce,  Source,  "group_reduce",    Special, 1,   Writes) /* (value); immediate: a pure Op */                \
  X(GroupScan,    Source,  "group_scan",      Special, 1,   Writes) /* (value); immediate: a pure Op */                \
  X(WarpReduce,   Source,  "warp_reduce",     Special, 1,   Writes) /* (value); immediate: a pure Op */                \
  X(WarpScan,     Source,  "warp_scan",       Special, 1,   Writes) /* (value); immediate: a pure Op */

/// What only the host can do, so that no kernel of a plan holds one.
#define GYRE_OPS_UNTIL_ADDRESSED(X)                                                                                    \
  X(Allocate,     Flat,    "allocate",        Lowered, 1,   Writes) /* (length); immediate: which array */             \
  X(FillMemory,   Flat,    "fill",            Lowered, 3,   Writes) /* (address, count, scalar) */                     \
  X(CopyMemory,   Flat,    "copy",            Lowered, 3,   Writes) /* (to, from, count); immediate: unit */           \
  X(Output,       Flat,    "output",          Lowered, 1,   Writes) /* (scalar); immediate: slot */                    \
  X(Foreign,      Source,  "foreign",         Lowered, any, Writes) /* (blocks, arguments); immediate: which */

/// Domains and reductions, which `assign_threads` shares out. A Map or a Groups is a launch.
#define GYRE_OPS_UNTIL_KERNEL(X)                                                                                       \
  X(Map,          Source,  "map",             Special, any, Opens) /* (extents, outermost first; then Spans) */        \
  X(Groups,       Source,  "groups",          Special, any, Opens) /* (count; then Spans); immediate: lanes */         \
  /* An Index may have the reciprocal of its extent, which says that the domain's positions fit 31 bits. */            \
  X(Index,        Source,  "index",           Special, any, Local) /* (domain); immediate: axis, 1 for a lane */       \
  X(Persist,      Kernel,  "persist",         Lowered, 3,   Opens) /* (scratch, its pause, slice): a loop */           \
  /* A tally is words that are zero when the next launch starts. It adds to them, and Total reads one after it. */     \
  X(Tally,        Flat,    "tally",           Lowered, 1,   Local) /* (memory); immediate: words */                    \
  X(Total,        Flat,    "total",           Lowered, 1,   Local) /* (tally); immediate: word */                      \
  /* A Partial is a lane's share of a reduction, and outlasts an iteration. Merge takes in another lane's. */          \
  X(Partial,      Inlined, "partial",         Lowered, 1,   Local) /* (identity) */                                    \
  X(Merge,        Inlined, "merge",           Lowered, any, Opens) /* (cells), when flat (tally, room, cells) */       \
  X(Other,        Inlined, "other",           Lowered, 1,   Local) /* (cell): the other lane's value of it */

/// Counted loops, and what `record_faults` writes out.
#define GYRE_OPS_UNTIL_THREAD(X)                                                                                       \
  X(For,          Source,  "for",             Special, 3,   Opens) /* (begin, end, step); LoopHint */                  \
  X(Check,        Flat,    "check",           Lowered, 3,   Writes) /* (holds, two u64 to report); site */             \
  X(Log,          Flat,    "log",             Lowered, any, Writes) /* (scalars); immediate: site */                   \
  X(Quit,         Thread,  "quit",            Lowered, 1,   Writes) /* (if); immediate: or after a fault */            \
  X(Poll,         Kernel,  "poll",            Lowered, 0,   Writes) /* quits if the run is stopped or late */

/// What the PTX emitter translates, besides the pure ops. A cell is a scalar Var.
#define GYRE_OPS_UNTIL_MACHINE(X)                                                                                      \
  X(Param,        Source,  "param",           Special, 0,   Writes)                                                    \
  X(Var,          Source,  "var",             Special, any, Local) /* (initial value, else zeros) */                   \
  X(Get,          Flat,    "get",             Special, 1,   Local) /* (cell) */                                        \
  X(Set,          Flat,    "set",             Special, 2,   Writes) /* (cell, value) */                                \
  /* Control. */                                                                                                       \
  X(If,           Source,  "if",              Special, 1,   Opens)                                                     \
  X(Else,         Source,  "else",            Special, 0,   Marks)                                                     \
  X(Loop,         Source,  "while",           Special, 0,   Opens) /* LoopHint */                                      \
  X(Block,        Inlined, "block",           Lowered, 0,   Opens) /* a region for Break to leave */                   \
  X(End,          Source,  "end",             Special, 0,   Marks)                                                     \
  X(Break,        Source,  "break",           Special, 1,   Marks) /* (loop or block) */                               \
  X(Continue,     Source,  "continue",        Special, 1,   Marks) /* (loop) */                                        \
  X(Dispatch,     Machine, "dispatch",        Lowered, any, Marks) /* (index, blocks): leaves the one it picks */      \
  /* Memory: the bytes at root + offset + the Access's displacement, touched only if the guard is true. */             \
  X(Pointer,      Flat,    "pointer",         Lowered, 1,   Local) /* (address, when flat a Span); Use */              \
  X(Shared,       Flat,    "shared",          Lowered, 0,   Writes) /* Storage */                                      \
  X(Private,      Flat,    "private",         Lowered, any, Local) /* (any pooled room and threads); Storage */        \
  X(Read,         Flat,    "read",            Lowered, 3,   Local) /* (root, offset, guard); Access */                 \
  X(Write,        Flat,    "write",           Lowered, any, Writes) /* (root, offset, guard, values); Access */        \
  X(Update,       Flat,    "update",          Lowered, any, Writes) /* an atomic Write: gives the old value */         \
  X(Word,         Thread,  "word",            Lowered, 1,   Local) /* (vector Read); immediate: which */               \
  X(Fence,        Source,  "fence",           Special, 0,   Writes) /* Access */                                       \
  /* Lanes together. */                                                                                                \
  X(Barrier,      Source,  "barrier",         Builtin, 0,   Writes)                                                    \
  X(GroupAny,     Source,  "group_any",       Builtin, 1,   Writes)                                                    \
  X(GroupCount,   Thread,  "group_count",     Lowered, 1,   Writes) /* a barrier: in how many it is true */            \
  X(WarpBarrier,  Source,  "warp_barrier",    Builtin, 0,   Writes)                                                    \
  X(Ballot,       Source,  "warp_ballot",     Builtin, 1,   Writes)                                                    \
  X(Shuffle,      Source,  "warp_shuffle",    Builtin, 2,   Writes) /* (value, lane) */                                \
  X(Match,        Source,  "warp_match",      Builtin, 1,   Writes)                                                    \
  X(Peers,        Thread,  "peers",           Lowered, any, Writes) /* (any key): the lanes here that share it */      \
  X(PeerShuffle,  Thread,  "peer_shuffle",    Lowered, 3,   Writes) /* (value, lane, peers) */                         \
  /* The GPU's own. */                                                                                                 \
  X(Register,     Kernel,  "register",        Lowered, 0,   Local) /* immediate: a Special */                          \
  X(SetCondition, Kernel,  "set_condition",   Lowered, 2,   Writes) /* (handle, value) of a WHILE node */

#define GYRE_PURE_OPS(X) \
  GYRE_NUMBER_OPS(X) GYRE_INTEGER_OPS(X) GYRE_FLOAT_OPS(X) GYRE_COMPARISON_OPS(X) GYRE_MIXED_TYPE_OPS(X)

/// The ops that are gone by the time that code has reached a level.
#define GYRE_OPS_BEFORE_FLAT(X) GYRE_OPS_UNTIL_SOURCE(X) GYRE_OPS_UNTIL_INLINED(X)
#define GYRE_OPS_BEFORE_ADDRESSED(X) GYRE_OPS_BEFORE_FLAT(X) GYRE_OPS_UNTIL_FLAT(X)
#define GYRE_OPS_BEFORE_MACHINE(X) \
  GYRE_OPS_BEFORE_ADDRESSED(X) GYRE_OPS_UNTIL_ADDRESSED(X) GYRE_OPS_UNTIL_KERNEL(X) GYRE_OPS_UNTIL_THREAD(X)

#define GYRE_IMPURE_OPS(X) GYRE_OPS_BEFORE_MACHINE(X) GYRE_OPS_UNTIL_MACHINE(X)
#define GYRE_OPS(X) GYRE_PURE_OPS(X) GYRE_IMPURE_OPS(X)

// clang-format on

/// `GYRE_CASES(GYRE_FLOAT_OPS):` is a case label for each op of a list. No switch over ops has a `default`, so the C++
/// compiler points out every place that must learn of a new one. The plain label only takes the first colon.
#define GYRE_CASES(list) [[maybe_unused]] first_of_##list list(GYRE_CASE)
#define GYRE_CASE(name, ...) : case ::gyre::ir::Op::name
