// A libcuda.so.1 that cannot be used, in the way that the test which loads it chooses.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int version_status = 0, version = 0, init_status = 0;

int cuDriverGetVersion(int* answer) {
  if (version_status == 0) *answer = version;
  return version_status;
}

static int any_call() { return init_status; }

int cuGetProcAddress_v2(const char* /*name*/, void** function, int /*version*/, unsigned long /*flags*/,
                        int* /*found*/) {
  *function = reinterpret_cast<void*>(&any_call);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
