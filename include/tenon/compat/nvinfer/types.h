// Sizes, types and enumerations, and their counterparts in Tenon.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "../../tenon.h"
#include "../NvInferVersion.h"

// Programs count on getting CUDA's runtime this way. Its handles are all that is needed here.
#if defined(__has_include)
#if __has_include(<cuda_runtime_api.h>)
#include <cuda_runtime_api.h>
#endif
#endif
using cudaStream_t = struct CUstream_st *;
using cudaEvent_t = struct CUevent_st *;

namespace nvinfer1 {

using AsciiChar = char;

enum class DataType : int32_t { kFLOAT, kHALF, kINT8, kINT32, kBOOL, kUINT8, kFP8, kBF16, kINT64 };
enum class TensorIOMode : int32_t { kNONE, kINPUT, kOUTPUT };
enum class TensorLocation : int32_t { kDEVICE, kHOST };
// Inputs and outputs are always row-major.
enum class TensorFormat : int32_t { kLINEAR };
using TensorFormats = uint32_t;
enum class OptProfileSelector : int32_t { kMIN, kOPT, kMAX };

// An aggregate, as programs write Dims{2, {8, 512}}. A failed query gives a rank of -1.
class Dims {
 public:
#if NV_TENSORRT_MAJOR < 10
  using Size = int32_t;
#else
  using Size = int64_t;
#endif
  enum : int32_t { MAX_DIMS = 8 };

  int32_t nbDims;
  Size d[MAX_DIMS];
};
using Dims32 = Dims;
using Dims64 = Dims;

class Dims2 : public Dims {
 public:
  Dims2() : Dims2(0, 0) {}
  Dims2(Size d0, Size d1) : Dims{2, {d0, d1}} {}
};

class DimsHW : public Dims2 {
 public:
  using Dims2::Dims2;
  Size &h() { return d[0]; }
  Size h() const { return d[0]; }
  Size &w() { return d[1]; }
  Size w() const { return d[1]; }
};

class Dims3 : public Dims {
 public:
  Dims3() : Dims3(0, 0, 0) {}
  Dims3(Size d0, Size d1, Size d2) : Dims{3, {d0, d1, d2}} {}
};

class Dims4 : public Dims {
 public:
  Dims4() : Dims4(0, 0, 0, 0) {}
  Dims4(Size d0, Size d1, Size d2, Size d3) : Dims{4, {d0, d1, d2, d3}} {}
};

}  // namespace nvinfer1

namespace tenon_compat {

using nvinfer1::DataType;
using nvinfer1::Dims;

inline Dims noDims() { return Dims{-1, {}}; }

inline bool isValid(const Dims &dims) { return dims.nbDims >= 0 && dims.nbDims <= Dims::MAX_DIMS; }

// The library refuses the rank that this gives to invalid sizes.
inline tn_shape toShape(const Dims &dims) {
  tn_shape shape = {isValid(dims) ? dims.nbDims : -1, {}};
  for (int axis = 0; axis < shape.rank; axis++) shape.dims[axis] = dims.d[axis];
  return shape;
}

// Invalid if the shape has too many axes, or too long a one.
inline Dims toDims(const tn_shape &shape, int firstAxis = 0) {
  Dims dims = {shape.rank - firstAxis, {}};
  if (!isValid(dims)) return noDims();
  for (int axis = 0; axis < dims.nbDims; axis++) {
    dims.d[axis] = static_cast<Dims::Size>(shape.dims[firstAxis + axis]);
    if (dims.d[axis] != shape.dims[firstAxis + axis]) return noDims();
  }
  return dims;
}

inline bool isStatic(const tn_shape &shape) {
  return shape.rank >= 0 && !std::count(shape.dims, shape.dims + shape.rank, TN_DYNAMIC);
}

inline bool areEqual(const tn_shape &a, const tn_shape &b) {
  return a.rank == b.rank && (a.rank < 0 || std::equal(a.dims, a.dims + a.rank, b.dims));
}

inline tn_type toType(DataType type) {
  switch (type) {
    case DataType::kFLOAT: return TN_FLOAT32;
    case DataType::kHALF: return TN_FLOAT16;
    case DataType::kINT8: return TN_INT8;
    case DataType::kINT32: return TN_INT32;
    case DataType::kBOOL: return TN_BOOL;
    case DataType::kUINT8: return TN_UINT8;
    case DataType::kBF16: return TN_BFLOAT16;
    case DataType::kINT64: return TN_INT64;
    case DataType::kFP8: break;
  }
  return TN_TYPE_UNSPECIFIED;
}

// False for a type that TensorRT lacks, such as float64.
inline bool toDataType(tn_type type, DataType &out) {
  for (int32_t i = 0; i <= static_cast<int32_t>(DataType::kINT64); i++) {
    if (toType(static_cast<DataType>(i)) != type) continue;
    out = static_cast<DataType>(i);
    return true;
  }
  return false;
}

}  // namespace tenon_compat
