#pragma once

#include <nanobind/nanobind.h>

namespace gyre::python {

void bind_datalog(nanobind::module_& m);

}  // namespace gyre::python
