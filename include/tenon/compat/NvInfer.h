// TensorRT's C++ API, on Tenon: compile with this folder on the include path, and link libtenon.
// docs/migrating.md lists what is here.
//
// A refused call is logged as an error, and returns false or null. No call throws. Objects end by
// `delete` or `destroy()`, in any order.
#pragma once

#include "NvInferRuntime.h"
#include "nvinfer/builder.h"
