// TensorRT's types and logger, on Tenon.
#pragma once

#include "nvinfer/log.h"
#include "nvinfer/types.h"
