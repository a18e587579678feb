#pragma once

// The whole public API.

#include "weir/builder.h"
#include "weir/compiler.h"
#include "weir/dtype.h"
#include "weir/error.h"
#include "weir/executor.h"
#include "weir/flags.h"
#include "weir/model.h"
#include "weir/onnx.h"
#include "weir/op.h"
#include "weir/place.h"
#include "weir/profile.h"
#include "weir/program.h"
#include "weir/scope.h"
#include "weir/shape.h"
#include "weir/tensor.h"
#include "weir/tensor_type.h"
#include "weir/trainer.h"
#include "weir/training.h"
#include "weir/tuner.h"
#include "weir/tuning.h"
