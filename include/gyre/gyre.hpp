#pragma once

// All of Gyre's C++ API but the builder and the file formats, which are <gyre/builder.hpp> and <gyre/files.hpp>.
#include "gyre/buffer.hpp"
#include "gyre/datalog.hpp"
#include "gyre/device.hpp"
#include "gyre/error.hpp"
#include "gyre/loops.hpp"
#include "gyre/module.hpp"
#include "gyre/parallel.hpp"
#include "gyre/patience.hpp"
#include "gyre/queue.hpp"
#include "gyre/run.hpp"
#include "gyre/scanner.hpp"
#include "gyre/sequence.hpp"
#include "gyre/telemetry.hpp"
#include "gyre/type.hpp"
