// Devices and what lives on them: entries, buffers and telemetry.
#include "capi/handles.hpp"

using namespace gyre::capi;

gyre_status gyre_device_open(const char* name, const gyre_device_options* options, gyre_device** device) {
  return create(device, [&] {
    const gyre_device_options set = complete(options);
    gyre::DeviceOptions chosen{.budget = set.budget, .threads = set.threads, .check_races = set.check_races != 0};
    if (set.tier > GYRE_TIER_COMPILE) {
      throw gyre::Error(gyre::ErrorKind::Argument, "there is no tier " + std::to_string(set.tier),
                        "choose GYRE_TIER_AUTO, GYRE_TIER_INTERPRET or GYRE_TIER_COMPILE");
    }
    chosen.tier = static_cast<gyre::Tier>(set.tier);
    if (name != nullptr) chosen.name = name;
    if (set.cache_folder != nullptr) chosen.cache_folder = set.cache_folder;
    return gyre::Device::open(chosen);
  });
}

gyre_status gyre_device_warm(const gyre_device* device) {
  return guarded([&] { GIVEN(device)->warm(); });
}

void gyre_device_free(gyre_device* device) { delete device; }
const char* gyre_device_name(const gyre_device* device) { return device != nullptr ? device->info().name.c_str() : ""; }

gyre_status gyre_compile(const char* text, const char* name, gyre_module** module) {
  const gyre_compile_options options{.size = sizeof(gyre_compile_options), .name = name};
  return gyre_compile_with(text, &options, module);
}

gyre_status gyre_compile_with(const char* text, const gyre_compile_options* options, gyre_module** module) {
  return create(module, [&] {
    const gyre_compile_options set = complete(options);
    gyre::CompileOptions chosen{.may_use_files = set.forbid_files == 0};
    if (set.name != nullptr) chosen.name = set.name;
    return gyre::compile(GIVEN(text), chosen);
  });
}

gyre_status gyre_load(const char* path, gyre_module** module) {
  return create(module, [&] { return gyre::load(GIVEN(path)); });
}

void gyre_module_free(gyre_module* module) { delete module; }

gyre_status gyre_module_warnings(const gyre_module* module, char** text) {
  return give_text(text, [&] {
    std::string reports;
    for (const gyre::Warning& warning : GIVEN(module)->warnings()) reports += warning.report();
    return reports;
  });
}

gyre_status gyre_prepare(const gyre_device* device, const gyre_module* module, const char* name, gyre_entry** entry) {
  return create(entry, [&] { return GIVEN(device)->prepare((*GIVEN(module))[GIVEN(name)]); });
}

gyre_status gyre_prepare_lazily(const gyre_device* device, const gyre_module* module, const char* name,
                                gyre_entry** entry) {
  return create(entry, [&] { return GIVEN(device)->prepare_lazily((*GIVEN(module))[GIVEN(name)]); });
}

void gyre_entry_free(gyre_entry* entry) { delete entry; }

gyre_status gyre_module_ptx(const gyre_module* module, const char* name, int sm, char** ptx) {
  return give_text(ptx, [&] { return (*GIVEN(module))[GIVEN(name)].ptx(sm); });
}

gyre_status gyre_buffer_allocate(const gyre_device* device, gyre_type type, uint64_t count, gyre_buffer** buffer) {
  return create(buffer, [&] { return GIVEN(device)->allocate(element_of(type), count); });
}

gyre_status gyre_buffer_upload(const gyre_device* device, gyre_type type, const void* data, uint64_t count,
                               gyre_buffer** buffer) {
  return create(buffer, [&] {
    return GIVEN(device)->upload_all(std::array{host_span(element_of(type), data, count, false)})[0];
  });
}

gyre_status gyre_buffer_wrap(const gyre_device* device, gyre_type type, void* pointer, uint64_t count,
                             gyre_buffer** buffer) {
  return create(buffer,
                [&] { return GIVEN(device)->wrap(reinterpret_cast<uint64_t>(pointer), element_of(type), count, {}); });
}

gyre_status gyre_buffer_view(const gyre_buffer* whole, uint64_t offset, uint64_t count, gyre_buffer** view) {
  return create(view, [&] { return GIVEN(whole)->raw_view(offset, count); });
}

void gyre_buffer_free(gyre_buffer* buffer) { delete buffer; }
uint64_t gyre_buffer_count(const gyre_buffer* buffer) { return buffer != nullptr ? buffer->size() : 0; }

gyre_type gyre_buffer_type(const gyre_buffer* buffer) {
  if (buffer == nullptr) return 0;
  const gyre::Element element = buffer->element();
  return element.type.is_scalar() ? gyre_type{element.type.kind()} : -static_cast<gyre_type>(element.size);
}

void* gyre_buffer_pointer(const gyre_buffer* buffer) {
  return reinterpret_cast<void*>(buffer != nullptr ? buffer->address() : 0);  // NOLINT(performance-no-int-to-ptr)
}

gyre_status gyre_buffer_write(const gyre_buffer* buffer, uint64_t offset, const void* data, uint64_t count) {
  return guarded([&] { GIVEN(buffer)->write(host_span(buffer->element(), data, count, false), offset); });
}

gyre_status gyre_buffer_read(const gyre_buffer* buffer, uint64_t offset, void* data, uint64_t count) {
  return guarded([&] { GIVEN(buffer)->read(host_span(buffer->element(), data, count, true), offset); });
}

gyre_status gyre_buffer_fill(const gyre_buffer* buffer, const void* element) {
  return guarded([&] { GIVEN(buffer)->fill_with(one_element(*buffer, element)); });
}

gyre_status gyre_buffer_copy(const gyre_buffer* to, const gyre_buffer* from) {
  return guarded([&] { GIVEN(to)->copy_from(*GIVEN(from)); });
}

gyre_status gyre_counter(const gyre_device* device, const char* name, uint64_t* value) {
  return guarded([&] {
    const gyre::Counters counters = GIVEN(device)->counters();
    const std::string_view wanted = GIVEN(name);
#define GIVE_IF_WANTED(field, ...)  \
  if (wanted == #field) {           \
    *GIVEN(value) = counters.field; \
    return;                         \
  }
    GYRE_COUNTERS(GIVE_IF_WANTED)
#undef GIVE_IF_WANTED
    throw gyre::Error(gyre::ErrorKind::Argument, "there is no counter `" + std::string(wanted) + '`',
                      "gyre_counters_json() lists them");
  });
}

gyre_status gyre_counters_json(const gyre_device* device, char** text) {
  return give_text(text, [&] { return GIVEN(device)->counters().json(); });
}

gyre_status gyre_counters_prometheus(const gyre_device* device, char** text) {
  return give_text(text, [&] { return GIVEN(device)->counters().prometheus(device->info().name); });
}

gyre_status gyre_counters_reset(const gyre_device* device) {
  return guarded([&] { GIVEN(device)->reset_counters(); });
}

gyre_status gyre_probe_start(gyre_probe** probe) {
  return guarded([&] {
    *GIVEN(probe) = nullptr;
    *probe = new gyre_probe;
  });
}

void gyre_probe_free(gyre_probe* probe) { delete probe; }

gyre_status gyre_probe_table(const gyre_probe* probe, char** text) {
  return give_text(text, [&] { return GIVEN(probe)->table(); });
}

gyre_status gyre_probe_trace(const gyre_probe* probe, char** text) {
  return give_text(text, [&] { return GIVEN(probe)->trace(); });
}
