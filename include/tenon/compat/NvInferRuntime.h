// TensorRT's runtime, engines and contexts, on Tenon.
#pragma once

#include "nvinfer/context.h"
#include "nvinfer/runtime.h"
