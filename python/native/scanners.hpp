#pragma once

#include <nanobind/nanobind.h>

namespace gyre::python {

void bind_scanners(nanobind::module_& m);

}  // namespace gyre::python
