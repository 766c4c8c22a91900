/* Gyre's C API, for C99 and later.

   A function that can fail returns a gyre_status, sets the handle that it would have made to NULL, and leaves a message
   for gyre_last_error(). Handles keep alive what they need, so they may be freed in any order, and freeing NULL does
   nothing. All but a sequence or facts that are still being built may be used from several threads at once. */
#ifndef GYRE_H
#define GYRE_H

#include <stddef.h>
#include <stdint.h>

#include "gyre/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, modernize-use-nullptr, performance-enum-size, readability-identifier-naming): C. */

typedef struct gyre_device gyre_device;
typedef struct gyre_module gyre_module;
typedef struct gyre_entry gyre_entry; /* A kernel or pipeline, compiled for one device. */
typedef struct gyre_buffer gyre_buffer;
typedef struct gyre_run gyre_run;
typedef struct gyre_sequence gyre_sequence;
typedef struct gyre_probe gyre_probe;
typedef struct gyre_scanner gyre_scanner;
typedef struct gyre_matches gyre_matches;
typedef struct gyre_datalog gyre_datalog;
typedef struct gyre_facts gyre_facts;
typedef struct gyre_fixpoint gyre_fixpoint;

typedef enum gyre_status {
  GYRE_OK,
  GYRE_ERROR_SYNTAX,        /* The text is not Gyre. */
  GYRE_ERROR_TYPE,          /* The program breaks a rule of the language. */
  GYRE_ERROR_LIMIT,         /* A documented limit of size or nesting was passed. */
  GYRE_ERROR_ARGUMENT,      /* A call was refused before anything ran. */
  GYRE_ERROR_FAULT,         /* The program did something illegal. The device stays usable, as after the next two. */
  GYRE_ERROR_TIMEOUT,       /* A deadline or an iteration limit ended the run. */
  GYRE_ERROR_CANCELLED,     /* The caller ended the run. */
  GYRE_ERROR_OUT_OF_MEMORY, /* The budget, or the memory of the device or the host, is used up. */
  GYRE_ERROR_NO_DEVICE,     /* The device asked for cannot be opened. */
  GYRE_ERROR_DEVICE_LOST,   /* The device failed in a way that only a new process mends. */
  GYRE_ERROR_DRIVER,        /* The CUDA driver refused a call. */
  GYRE_ERROR_IO,            /* A file cannot be read or written. */
  GYRE_ERROR_FORMAT,        /* A file's content is not what its kind requires. */
  GYRE_ERROR_INTERNAL       /* A bug in Gyre. */
} gyre_status;

GYRE_API const char* gyre_version(void);
/* The place, cause and remedy of this thread's last failure. It lasts until the next. */
GYRE_API const char* gyre_last_error(void);
/* For what functions give through a `char**`. */
GYRE_API void gyre_text_free(char* text);
/* From now on, this thread calls `is_interrupted` about every 20 ms while it waits in Gyre. If that gives anything but
   0, the run or transfer is cancelled, and the wait ends with GYRE_ERROR_CANCELLED. NULL turns it off. */
GYRE_API void gyre_set_interrupt_check(int (*is_interrupted)(void* data), void* data);

/* Types: one of the scalars, or GYRE_STRUCT(T) for a struct or fixed array, which is matched by its size. */

typedef int32_t gyre_type;
/* clang-format off */
enum {
  GYRE_BOOL = 1, GYRE_U8, GYRE_I8, GYRE_U16, GYRE_I16, GYRE_U32, GYRE_I32, GYRE_U64, GYRE_I64,
  GYRE_F16, GYRE_BF16, GYRE_F32, GYRE_F64
};
/* clang-format on */
#define GYRE_STRUCT(T) (-(gyre_type)sizeof(T))

/* Devices. In a struct of options, zeros are the defaults, as is NULL for the whole. Set `size` to its sizeof: that
   lets later releases add fields. */

/* How a GPU runs kernels. GYRE_TIER_AUTO interprets a new program while the driver compiles it in the background. */
enum { GYRE_TIER_AUTO, GYRE_TIER_INTERPRET, GYRE_TIER_COMPILE };

typedef struct gyre_device_options {
  size_t size;
  uint64_t budget;          /* The most device memory to take, in bytes. */
  const char* cache_folder; /* For machine code; "" for none. */
  uint32_t threads;         /* Of the CPU device. */
  uint32_t check_races;     /* Not 0: run on the CPU device, where a data race is then a fault. */
  uint64_t tier;
} gyre_device_options;

/* `name` is "cpu", "cuda", "cuda:N", or "auto" or NULL for the GPU if there is one. */
GYRE_API gyre_status gyre_device_open(const char* name, const gyre_device_options* options, gyre_device** device);
GYRE_API void gyre_device_free(gyre_device* device);
/* "cpu" or "cuda:N", for as long as the handle lives. */
GYRE_API const char* gyre_device_name(const gyre_device* device);
/* Compiles a GPU's interpreter now, unless it is in the cache. */
GYRE_API gyre_status gyre_device_warm(const gyre_device* device);

/* Programs. */

/* `name`, which may be NULL, names the text in messages, and `use "file"` looks beside it. */
GYRE_API gyre_status gyre_compile(const char* text, const char* name, gyre_module** module);

typedef struct gyre_compile_options {
  size_t size;
  const char* name;      /* As for gyre_compile(). */
  uint32_t forbid_files; /* Not 0: `use "file"` is an error. For text whose author may not read this machine's files. */
} gyre_compile_options;

GYRE_API gyre_status gyre_compile_with(const char* text, const gyre_compile_options* options, gyre_module** module);
/* Gyre text, a vyre program, a built module, or a standard one such as "std.sort". */
GYRE_API gyre_status gyre_load(const char* path, gyre_module** module);
GYRE_API void gyre_module_free(gyre_module* module);
/* The likely mistakes in a program, as `gyre check` prints them; "" if there are none. */
GYRE_API gyre_status gyre_module_warnings(const gyre_module* module, char** text);

/* Compiles the entry to machine code. A generic one is named with its arguments, as in "sort<u32>". */
GYRE_API gyre_status gyre_prepare(const gyre_device* device, const gyre_module* module, const char* name,
                                  gyre_entry** entry);
/* The same without waiting for the compiler: the entry's first runs may be interpreted. */
GYRE_API gyre_status gyre_prepare_lazily(const gyre_device* device, const gyre_module* module, const char* name,
                                         gyre_entry** entry);
GYRE_API void gyre_entry_free(gyre_entry* entry);
/* What a chip of compute capability `sm`, such as 90, would be given. Needs no GPU. */
GYRE_API gyre_status gyre_module_ptx(const gyre_module* module, const char* name, int sm, char** ptx);

/* Buffers. Offsets and counts are in elements. Transfers block, and keep their order with runs. */

/* Zeros. */
GYRE_API gyre_status gyre_buffer_allocate(const gyre_device* device, gyre_type type, uint64_t count,
                                          gyre_buffer** buffer);
GYRE_API gyre_status gyre_buffer_upload(const gyre_device* device, gyre_type type, const void* data, uint64_t count,
                                        gyre_buffer** buffer);
/* The caller's own device memory, which must outlive the buffer and the runs that use it. */
GYRE_API gyre_status gyre_buffer_wrap(const gyre_device* device, gyre_type type, void* pointer, uint64_t count,
                                      gyre_buffer** buffer);
GYRE_API gyre_status gyre_buffer_view(const gyre_buffer* whole, uint64_t offset, uint64_t count, gyre_buffer** view);
GYRE_API void gyre_buffer_free(gyre_buffer* buffer);

GYRE_API uint64_t gyre_buffer_count(const gyre_buffer* buffer);
GYRE_API gyre_type gyre_buffer_type(const gyre_buffer* buffer);
GYRE_API void* gyre_buffer_pointer(const gyre_buffer* buffer);
GYRE_API gyre_status gyre_buffer_write(const gyre_buffer* buffer, uint64_t offset, const void* data, uint64_t count);
GYRE_API gyre_status gyre_buffer_read(const gyre_buffer* buffer, uint64_t offset, void* data, uint64_t count);
GYRE_API gyre_status gyre_buffer_fill(const gyre_buffer* buffer, const void* element);
GYRE_API gyre_status gyre_buffer_copy(const gyre_buffer* to, const gyre_buffer* from);

/* Arguments. Make them with the functions below; the fields are Gyre's own. */

typedef struct gyre_argument {
  int32_t kind;
  gyre_type type;
  const char* name;
  const void* pointer;
  uint64_t word, capacity;
} gyre_argument;

/* A number fits any parameter that can hold it. */
GYRE_API gyre_argument gyre_int(int64_t value);
GYRE_API gyre_argument gyre_uint(uint64_t value);
GYRE_API gyre_argument gyre_float(double value);
/* A bool, struct or any other value, which is copied by the call that takes the argument. */
GYRE_API gyre_argument gyre_value(gyre_type type, const void* value);
GYRE_API gyre_argument gyre_resident(const gyre_buffer* buffer);
/* Host memory, borrowed until the run has been waited for or freed. Only the second can be `mut`. */
GYRE_API gyre_argument gyre_input(gyre_type type, const void* data, uint64_t count);
GYRE_API gyre_argument gyre_in_out(gyre_type type, void* data, uint64_t count);
/* For the parameter `name`, wherever it stands. */
GYRE_API gyre_argument gyre_named(const char* name, gyre_argument argument);
/* The first items of a queue parameter, and its capacity. */
GYRE_API gyre_argument gyre_queue(gyre_argument items, uint64_t capacity);

/* How a buffer's or host memory's elements make up an array of several axes. All its numbers count those elements. */
typedef struct gyre_shape {
  size_t axes;
  const int64_t* extents;
  const int64_t* strides; /* Negative for a reversed axis, 0 for a broadcast one. NULL: row by row. */
  int64_t first;          /* The position of the element whose indices are all 0. */
} gyre_shape;
/* `shape` is read by the call that takes the argument. */
GYRE_API gyre_argument gyre_shaped(gyre_argument elements, const gyre_shape* shape);

/* Runs. */

/* The default stream, which NULL cannot stand for below. It is CUDA's own CU_STREAM_LEGACY. */
#define GYRE_DEFAULT_STREAM ((void*)1)

typedef struct gyre_run_options {
  size_t size;
  /* A CUstream or cudaStream_t. The run starts after the work now in it, and later work there follows the run. */
  void* stream;
  double timeout;           /* In seconds. */
  uint64_t iteration_limit; /* For each `while`. */
  uint32_t timed;           /* Not 0: measure gyre_run_device_time(). */
} gyre_run_options;

/* Runs the entry and waits. `run`, which may be NULL, then has its results. */
GYRE_API gyre_status gyre_call(const gyre_entry* entry, const gyre_argument* arguments, size_t count,
                               const gyre_run_options* options, gyre_run** run);
/* Checks the arguments, queues the run and returns. */
GYRE_API gyre_status gyre_submit(const gyre_entry* entry, const gyre_argument* arguments, size_t count,
                                 const gyre_run_options* options, gyre_run** run);
/* One run for `items` lists of `count` arguments each, laid end to end. Items may share inputs, but nothing written. */
GYRE_API gyre_status gyre_submit_batch(const gyre_entry* entry, const gyre_argument* arguments, size_t count,
                                       size_t items, const gyre_run_options* options, gyre_run** run);
/* Lets the work finish, and waits for that only if it borrowed host memory. */
GYRE_API void gyre_run_free(gyre_run* run);

/* Gives the run's error; of a batch, the first item's that has one. */
GYRE_API gyre_status gyre_run_wait(const gyre_run* run);
/* Says whether the run has ended, after waiting at most this long. */
GYRE_API gyre_status gyre_run_wait_for(const gyre_run* run, double seconds, int* has_ended);
GYRE_API gyre_status gyre_run_cancel(const gyre_run* run);

/* These wait too. `item` is 0 but for a batch, where one item's fault leaves the others' results good. */
GYRE_API gyre_status gyre_run_status(const gyre_run* run, size_t item);
GYRE_API gyre_status gyre_run_value(const gyre_run* run, size_t item, const char* name, gyre_type type, void* value);
/* A result array or queue, as it lies on the device. */
GYRE_API gyre_status gyre_run_buffer(const gyre_run* run, size_t item, const char* name, gyre_buffer** buffer);
/* The extents of a result array, whose elements lie row by row. A flat one has one axis. */
#define GYRE_MOST_AXES 8
GYRE_API gyre_status gyre_run_shape(const gyre_run* run, size_t item, const char* name, size_t* axes,
                                    int64_t extents[GYRE_MOST_AXES]);
GYRE_API gyre_status gyre_run_device_time(const gyre_run* run, double* seconds);
/* How a sequence's gyre_sequence_repeat_until() ended; `which` counts them in the order written. */
GYRE_API gyre_status gyre_run_loop(const gyre_run* run, size_t which, uint64_t* iterations, int* reached_limit);

/* Sequences: fills, uploads, steps, loops and reads that run in order, with one wait. Host memory that one names is
   borrowed whenever it runs. */

GYRE_API gyre_status gyre_sequence_create(gyre_sequence** sequence);
GYRE_API void gyre_sequence_free(gyre_sequence* sequence);
GYRE_API gyre_status gyre_sequence_fill(gyre_sequence* sequence, const gyre_buffer* buffer, const void* element);
GYRE_API gyre_status gyre_sequence_write(gyre_sequence* sequence, const gyre_buffer* buffer, uint64_t offset,
                                         const void* data, uint64_t count);
GYRE_API gyre_status gyre_sequence_read(gyre_sequence* sequence, const gyre_buffer* buffer, uint64_t offset, void* data,
                                        uint64_t count);
/* The entry must have no named results. */
GYRE_API gyre_status gyre_sequence_step(gyre_sequence* sequence, const gyre_entry* entry,
                                        const gyre_argument* arguments, size_t count);
/* These copy `body` as it is now. */
GYRE_API gyre_status gyre_sequence_repeat(gyre_sequence* sequence, uint64_t times, const gyre_sequence* body);
/* Stops, on the device, after a round that leaves the one element of `cell` not zero; with `until_zero`, zero. */
GYRE_API gyre_status gyre_sequence_repeat_until(gyre_sequence* sequence, const gyre_buffer* cell, int until_zero,
                                                uint64_t limit, const gyre_sequence* body);
GYRE_API gyre_status gyre_submit_sequence(const gyre_device* device, const gyre_sequence* sequence,
                                          const gyre_run_options* options, gyre_run** run);

/* Scanning for a set of regular expressions, in RE2's syntax. */

typedef struct gyre_scan_options {
  size_t size;
  uint32_t are_literals; /* Not 0: every byte of a pattern stands for itself. */
  uint32_t ignores_case; /* Not 0: as (?i). */
  uint32_t is_multiline; /* Not 0: as (?m). */
  uint32_t overlaps;     /* Not 0, only for literals: report every occurrence, even within another. */
} gyre_scan_options;

/* The bytes from `start` up to `end` of one text. Matches come in the order of text, start and pattern. */
typedef struct gyre_match {
  uint64_t text, pattern, start, end;
} gyre_match;

/* If `lengths` is NULL, each pattern ends at its first zero byte. */
GYRE_API gyre_status gyre_scanner_create(const gyre_device* device, const char* const* patterns, const size_t* lengths,
                                         size_t count, const gyre_scan_options* options, gyre_scanner** scanner);
GYRE_API void gyre_scanner_free(gyre_scanner* scanner);

/* Text i is the bytes from offsets[i] up to offsets[i + 1]. If `offsets` is NULL, all the bytes are one text. */
GYRE_API gyre_status gyre_scan(const gyre_scanner* scanner, const void* bytes, uint64_t size, const uint64_t* offsets,
                               size_t texts, gyre_matches** matches);
GYRE_API gyre_status gyre_scan_buffer(const gyre_scanner* scanner, const gyre_buffer* bytes, const uint64_t* offsets,
                                      size_t texts, gyre_matches** matches);
GYRE_API size_t gyre_matches_count(const gyre_matches* matches);
GYRE_API const gyre_match* gyre_matches_data(const gyre_matches* matches);
GYRE_API void gyre_matches_free(gyre_matches* matches);

/* It lasts only for the call that it is given to. */
typedef struct gyre_scanned_file {
  size_t number; /* Among the paths. */
  const char* content;
  uint64_t size;
  const gyre_match* matches;
  size_t count;
  const char* error; /* Why the file could not be read, or NULL. */
} gyre_scanned_file;

/* Calls `report` for each file in order, on this thread. "-" is standard input. */
GYRE_API gyre_status gyre_scan_files(const gyre_scanner* scanner, const char* const* paths, size_t count,
                                     void (*report)(const gyre_scanned_file* file, void* data), void* data);

typedef struct gyre_group {
  const char* bytes; /* Within the text; NULL if the group took no part in the match. */
  uint64_t size;
} gyre_group;

/* Says how many groups the match's pattern has, and gives the first `room` of them. */
GYRE_API gyre_status gyre_match_groups(const gyre_scanner* scanner, const gyre_match* match, const void* text,
                                       uint64_t size, gyre_group* groups, size_t room, size_t* count);

/* Datalog, in Souffle's language. A tuple is a row of 32-bit cells: the bits of a number, or the number of a symbol. */

/* `name`, which may be NULL, names the text in messages. */
GYRE_API gyre_status gyre_datalog_compile(const char* text, const char* name, gyre_datalog** program);
GYRE_API void gyre_datalog_free(gyre_datalog* program);
GYRE_API gyre_status gyre_datalog_explain(const gyre_datalog* program, char** text);

/* The tuples of the `.input` relations, which start empty. */
GYRE_API gyre_status gyre_facts_create(const gyre_datalog* program, gyre_facts** facts);
GYRE_API void gyre_facts_free(gyre_facts* facts);
GYRE_API gyre_status gyre_facts_symbol(gyre_facts* facts, const char* text, uint32_t* cell);
/* `count` cells, row after row. They are copied. */
GYRE_API gyre_status gyre_facts_add(gyre_facts* facts, const char* relation, const uint32_t* cells, uint64_t count);
/* For a relation with no symbols. The buffer is read by each run. */
GYRE_API gyre_status gyre_facts_add_buffer(gyre_facts* facts, const char* relation, const gyre_buffer* cells);
/* A line for each tuple, with tabs between its fields. */
GYRE_API gyre_status gyre_facts_add_text(gyre_facts* facts, const char* relation, const char* text);

/* `timeout` is in seconds, or 0 for none. */
GYRE_API gyre_status gyre_datalog_run(const gyre_datalog* program, const gyre_device* device, const gyre_facts* facts,
                                      double timeout, gyre_fixpoint** fixpoint);
GYRE_API void gyre_fixpoint_free(gyre_fixpoint* fixpoint);
GYRE_API gyre_status gyre_fixpoint_size(const gyre_fixpoint* fixpoint, const char* relation, uint64_t* tuples);
/* An `.output` relation: sorted, into `room` cells; on the device, in no order; or sorted, as lines with tabs. */
GYRE_API gyre_status gyre_fixpoint_rows(const gyre_fixpoint* fixpoint, const char* relation, uint32_t* cells,
                                        uint64_t room);
GYRE_API gyre_status gyre_fixpoint_buffer(const gyre_fixpoint* fixpoint, const char* relation, gyre_buffer** cells);
GYRE_API gyre_status gyre_fixpoint_text(const gyre_fixpoint* fixpoint, const char* relation, char** text);
GYRE_API gyre_status gyre_fixpoint_symbol(const gyre_fixpoint* fixpoint, uint32_t cell, char** text);

/* Telemetry. */

/* `name` is one of the keys of the JSON, such as "launches". */
GYRE_API gyre_status gyre_counter(const gyre_device* device, const char* name, uint64_t* value);
GYRE_API gyre_status gyre_counters_json(const gyre_device* device, char** text);
GYRE_API gyre_status gyre_counters_prometheus(const gyre_device* device, char** text);
GYRE_API gyre_status gyre_counters_reset(const gyre_device* device);

/* While it lives, the whole process times the phases of compiling and running. Only one can live at a time. */
GYRE_API gyre_status gyre_probe_start(gyre_probe** probe);
GYRE_API void gyre_probe_free(gyre_probe* probe);
GYRE_API gyre_status gyre_probe_table(const gyre_probe* probe, char** text);
/* Trace Event JSON, which Perfetto opens. */
GYRE_API gyre_status gyre_probe_trace(const gyre_probe* probe, char** text);

/* NOLINTEND(modernize-use-using, modernize-use-nullptr, performance-enum-size, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
